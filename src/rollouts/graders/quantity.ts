/** Numbers that stay exact for as long as they can, since floats take 1/2^2024 for 0 and 2^60 + 1 for 2^60. */

type Fraction = [top: bigint, bottom: bigint];

/** A float that lost what it held is NaN. */
export type Quantity = Fraction | number;

/** Enough for 2^2024 and 1000!, and few enough that no answer takes long. */
const MAX_BITS = 40_000;

const bitsOf = (whole: bigint): number => 4 * whole.toString(16).length;

export function isExact(quantity: Quantity): quantity is Fraction {
  return Array.isArray(quantity);
}

export function exactly(decimal: string): Fraction {
  const [whole = "", places = ""] = decimal.split(".");
  return [BigInt(whole + places), 10n ** BigInt(places.length)];
}

export function toFloat(quantity: Quantity): number {
  if (!isExact(quantity)) return quantity;
  return checked(Number(quantity[0]) / Number(quantity[1]), quantity[0] === 0n);
}

function checked(value: number, mayBeZero: boolean): number {
  return Number.isFinite(value) && (value !== 0 || mayBeZero) ? value : NaN;
}

function fraction(top: bigint, bottom: bigint): Quantity {
  return bottom === 0n || bitsOf(top) + bitsOf(bottom) > MAX_BITS ? NaN : [top, bottom];
}

export function plus(a: Quantity, b: Quantity): Quantity {
  if (isExact(a) && isExact(b)) return fraction(a[0] * b[1] + b[0] * a[1], a[1] * b[1]);
  const [x, y] = [toFloat(a), toFloat(b)];
  return x !== 0 && y !== 0 && (x + y === x || x + y === y) ? NaN : x + y;
}

export function times(a: Quantity, b: Quantity): Quantity {
  if (isExact(a) && isExact(b)) return fraction(a[0] * b[0], a[1] * b[1]);
  const [x, y] = [toFloat(a), toFloat(b)];
  return checked(x * y, x === 0 || y === 0);
}

export const negative = (a: Quantity): Quantity => times([-1n, 1n], a);
export const over = (a: Quantity, b: Quantity): Quantity => times(a, isExact(b) ? fraction(b[1], b[0]) : 1 / b);

function wholeOf(quantity: Quantity): bigint | null {
  return isExact(quantity) && quantity[0] % quantity[1] === 0n ? quantity[0] / quantity[1] : null;
}

export function power(base: Quantity, exponent: Quantity): Quantity {
  const whole = wholeOf(exponent);
  if (whole === null || !isExact(base)) return checked(toFloat(base) ** toFloat(exponent), toFloat(base) === 0);
  const [top, bottom] = whole < 0n ? [base[1], base[0]] : base;
  const size = whole < 0n ? -whole : whole;
  if (top * top === bottom * bottom) return size % 2n === 0n ? [1n, 1n] : base;
  return Number(size) * (bitsOf(top) + bitsOf(bottom)) > 2 * MAX_BITS ? NaN : fraction(top ** size, bottom ** size);
}

export function factorial(quantity: Quantity): Quantity {
  const whole = wholeOf(quantity);
  if (whole === null || whole < 0n || whole > 2000n) return NaN;
  let product = 1n;
  for (let factor = 2n; factor <= whole; factor++) product *= factor;
  return [product, 1n];
}
