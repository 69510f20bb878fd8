export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

export function mean(values: readonly number[]): number {
  return sum(values) / values.length;
}

/** The mean of the values that are known, or null when none is. */
export function meanOfKnown(values: readonly (number | null)[]): number | null {
  const numbers = known(values);
  return numbers.length > 0 ? mean(numbers) : null;
}

export function standardDeviation(values: readonly number[], kind: "population" | "sample"): number {
  const centre = mean(values);
  const squares = sum(values.map((value) => (value - centre) ** 2));
  return Math.sqrt(squares / (values.length - (kind === "sample" ? 1 : 0)));
}

export function known<Value>(values: readonly (Value | null | undefined)[]): Value[] {
  return values.filter((value) => value != null);
}

export function allEqual(values: readonly number[]): boolean {
  return values.every((value) => value === values[0]);
}
