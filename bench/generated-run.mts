import { range, shuffler } from "d3-array";
import { closeSync, mkdirSync, openSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { seededRandom } from "../src/common/random";
import type { Trace } from "../src/rollouts/trace";

/** About as many pieces as a tokenizer makes. */
const PIECE = / ?[a-zA-Z]{1,8}| ?[^\sa-zA-Z\d]{1,2}|\d|\s+/gu;
const [GROUP, VARIANTS] = [8, 2048];

export interface RunShape {
  steps: number;
  /** In a step. */
  groups: number;
  /** How many different prompts the groups take turns over. */
  prompts: number;
  /** About. */
  tokens: number;
  /** verl's dump; tokens and u alone, as a trainer may log them; or those with what a kernel or a fourier head adds. */
  kind: "unscored" | "plain" | "kernel" | "fourier";
  /** By group; mixed within a step, as verl does; or mixed over the whole run. */
  order: "grouped" | "interleaved" | "shuffled";
  /** Otherwise it is one file. */
  isFolder?: boolean;
}

/** The end of each line, without its brace: real responses strung together, with made-up counts. */
function endingsOf(
  responses: readonly string[],
  { tokens: length, kind }: RunShape,
): { json: string; tokens: number }[] {
  const random = seededRandom("generated run");
  const pieces = responses.map((response): string[] => response.match(PIECE) ?? []);
  return range(VARIANTS).map(() => {
    const all: string[] = [];
    const wanted = Math.round(length * (0.5 + random()));
    while (all.length < wanted) all.unshift(...pieces[Math.floor(random() * pieces.length)]!);
    const tokens = all.slice(-wanted);
    const [response, reward] = [tokens.join(""), Number(random() < 0.4)];
    let level = 0.3;
    const counts = tokens.map(() => Number((level = 0.8 * level + 0.2 * random() ** 2).toPrecision(7)));
    const head = { name: "head", fingerprint: "0", coins: kind === "fourier" ? 20 : 0 };
    const merci = {
      version: 1,
      head,
      ...(kind === "kernel" && { first_half: tokens.map(() => Number(random().toFixed(3))) }),
    };
    const line =
      kind === "unscored"
        ? { output: response, score: reward }
        : { response, reward, tokens, inverse_counts: counts, ...(kind !== "plain" && { merci }) };
    return { json: JSON.stringify(line).slice(1), tokens: tokens.length };
  });
}

/** Gives the number of tokens. */
export function writeRun(path: string, real: readonly Trace[], shape: RunShape): number {
  const { steps, groups, prompts, kind, order, isFolder } = shape;
  const endings = endingsOf(
    real.map(({ response }) => response),
    shape,
  );
  const random = seededRandom("order");
  const perStep = groups * GROUP;
  let tokens = 0;
  const lineOf = (trace: number): string => {
    const group = Math.floor(trace / GROUP);
    const [step, prompt] = [1 + Math.floor(group / groups), group % prompts];
    const [question, id] = [
      `${real[(prompt * 37) % real.length]!.prompt} (${prompt})`,
      group.toString(16).padStart(32, "0"),
    ];
    const opening =
      kind === "unscored"
        ? { input: `user\n${question}\nassistant\n`, step, uid: `${id}_${trace % GROUP}_0` }
        : { group: id, step, prompt: question };
    const ending = endings[Math.floor(random() * VARIANTS)]!;
    tokens += ending.tokens;
    return `${JSON.stringify(opening).slice(0, -1)},${ending.json}\n`;
  };
  const all = order === "shuffled" ? shuffler(random)(range(steps * perStep)) : range(steps * perStep);
  if (isFolder) mkdirSync(path);
  for (const step of range(steps)) {
    const traces = all.slice(step * perStep, (step + 1) * perStep);
    const file = openSync(isFolder ? join(path, `${step + 1}${kind === "unscored" ? "" : ".merci"}.jsonl`) : path, "a");
    writeFileSync(file, (order === "interleaved" ? shuffler(random)(traces) : traces).map(lineOf).join(""));
    closeSync(file);
  }
  return tokens;
}
