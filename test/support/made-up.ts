import { seededRandom } from "../../src/common/random";

/** Text that shares no long stretch with that of any other key. */
export function gibberish(length, ...key) {
  const random = seededRandom("text", ...key);
  return Array.from({ length }, () => "bcdfgmnpqvwxyz0123456789=+ "[Math.floor(27 * random())]).join("");
}

export const traceFor = (key, fields = {}, length = 40) => ({
  group: String(key),
  prompt: gibberish(8, "prompt", key),
  response: gibberish(length, key),
  ...fields,
});
