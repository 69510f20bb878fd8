/** Lends the same memory again and again, with whatever it last held. A new array for each trace costs more than the work in it. */
export function workSpace<List extends { length: number; subarray(start: number, end: number): List }>(
  Kind: new (length: number) => List,
): (length: number) => List {
  let space = new Kind(0);
  return (length) => (length > space.length ? (space = new Kind(2 * length)) : space).subarray(0, length);
}
