/** A window of tokens that had already started often enough to count as a loop. */
export interface RepeatedWindow {
  start: number;
  /** Where the same window first stood. */
  firstStart: number;
  timesBefore: number;
}

export function findRepeatedWindows(tokens: readonly string[], size: number, minTimesBefore: number): RepeatedWindow[] {
  const packed = packTokens(tokens);
  const seen = new Map<string, { firstStart: number; times: number }>();
  const repeated: RepeatedWindow[] = [];
  for (let start = 0; start + size <= tokens.length; start++) {
    const key = packed.slice(2 * start, 2 * (start + size));
    let earlier = seen.get(key);
    if (!earlier) seen.set(key, (earlier = { firstStart: start, times: 0 }));
    if (earlier.times >= minTimesBefore) {
      repeated.push({ start, firstStart: earlier.firstStart, timesBefore: earlier.times });
    }
    earlier.times++;
  }
  return repeated;
}

/** Two code units a token, so that a window's key is a slice, and "a","bc" differs from "ab","c". */
function packTokens(tokens: readonly string[]): string {
  const codes = new Map<string, string>();
  return tokens
    .map((token) => {
      let code = codes.get(token);
      if (code === undefined) codes.set(token, (code = String.fromCharCode(codes.size >>> 16, codes.size & 0xffff)));
      return code;
    })
    .join("");
}
