import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { xoroshiro128plusFromState } from "pure-rand/generator/xoroshiro128plus";
import { createHash } from "node:crypto";

/** Uniform on [0, 1). */
export type Random = () => number;

/** An independent stream for each key, so that one stream's draws never depend on another's. */
export function seededRandom(...key: readonly (string | number)[]): Random {
  const digest = createHash("sha256").update(JSON.stringify(key)).digest();
  const generator = xoroshiro128plusFromState([0, 4, 8, 12].map((offset) => digest.readInt32LE(offset)));
  return () => uniformFloat64(generator);
}

export function randomSigns(random: Random, count: number): Float32Array {
  return new Float32Array(count).map(() => (random() < 0.5 ? -1 : 1));
}
