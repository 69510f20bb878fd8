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

/** Eight groups of six short answers in English words, of which every second is right. */
export function wordProblems(step = 1) {
  const random = seededRandom("word problems", step);
  const word = () => ["add", "the", "basket", "apples", "and", "more", "some"][Math.floor(7 * random())];
  const sentence = () => `Then ${Array.from({ length: 12 }, word).join(" ")}.`;
  return Array.from({ length: 48 }, (_, at) => ({
    group: `g${Math.floor(at / 6)}`,
    step,
    prompt: `A basket has ${Math.floor(at / 6)} apples, and we add some. How many apples does it have?`,
    response: `${Array.from({ length: 4 }, sentence).join(" ")} The answer is ${at % 2 ? 12 : 13}.`,
    reward: at % 2,
    correct: at % 2 === 1,
  }));
}
