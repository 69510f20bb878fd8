import { appendFileSync } from "node:fs";

/** Whether tests that need something can run. Its absence is said at the end of `npm test`, and fails CI. */
export function canRun(tests, available, missing, { optionalInCi = false } = {}) {
  if (available) return true;
  if (process.env.CI === "true" && !optionalInCi) throw new Error(`CI must run ${tests}, but ${missing}.`);
  const line = `Skipped ${tests}: ${missing}.\n`;
  if (process.env.MERCI_SKIP_LOG) appendFileSync(process.env.MERCI_SKIP_LOG, line);
  else process.stderr.write(line);
  return false;
}
