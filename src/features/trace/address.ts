/** Which trace of which run is shown. The panel keeps this over a window reload. */
export interface TraceAddress {
  run: string;
  trace: number;
  /** The other side of a comparison. */
  beside?: TraceAddress | undefined;
}

export function isSameTrace(a: TraceAddress, b: TraceAddress | undefined): boolean {
  return a.run === b?.run && a.trace === b.trace;
}
