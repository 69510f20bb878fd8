/**
 * Gives the results in the order in which they come. A result holds its place until it is taken, so no more than
 * `limit` are ever in memory. The first failure is thrown, and starts nothing more.
 */
export async function* concurrently<Item, Result>(
  items: Iterable<Item>,
  limit: number,
  work: (item: Item) => Promise<Result>,
): AsyncGenerator<Result> {
  const settled: Promise<Result>[] = [];
  let wake = (): void => {};
  let underWay = 0;

  const take = async (): Promise<Result> => {
    if (settled.length === 0) await new Promise<void>((resolve) => (wake = resolve));
    underWay--;
    return settled.shift()!;
  };

  for (const item of items) {
    const result = work(item);
    const settle = (): void => {
      settled.push(result);
      wake();
    };
    result.then(settle, settle);
    if (++underWay >= limit) yield await take();
  }
  while (underWay > 0) yield await take();
}
