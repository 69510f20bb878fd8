import { setImmediate } from "node:timers/promises";

const SLICE_MS = 15;

/** For long work on a thread that also answers questions. The function gives a promise only when it is time to pause. */
export function pauses(): () => Promise<void> | undefined {
  let next = 0;
  return () =>
    performance.now() < next ? undefined : setImmediate().then(() => void (next = performance.now() + SLICE_MS));
}
