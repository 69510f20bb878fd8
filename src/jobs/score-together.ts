import { createReadStream, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { range } from "d3-array";
import { openHead } from "../counters/open";
import type { Trace } from "../rollouts/trace";
import { headFingerprint } from "../counters/identity";
import { locateHead } from "../counters/source";
import { fingerprint } from "../common/digest";
import { UserError } from "../common/errors";
import { remedy } from "../common/remedies";
import { prepareOutput, writeAtomically } from "../common/files";
import type { Reporter } from "../common/reporter";
import { NO_MODEL } from "../common/wording-only";
import { both, type Both } from "../features/compare/pairing";
import { known } from "../method/statistics";
import { describeModel, openModel } from "../model/checkpoint";
import { expandInputs } from "../rollouts/import";
import { fit } from "./fit";
import { writeHeldOut } from "./hold-out";
import { maskRulesIn } from "./masks";
import { OTHER_COMPARISON, type Jobs, type ScoreTogetherRequest, type ReadsTraces } from "./protocol";
import { sample } from "./sample";
import { score } from "./score";

const PLAN = "comparison.plan.json";
const SIDES = ["a", "b"] as const;
/** What this job writes, and all that it ever removes. */
const OWN_FILE = /^(?:(?:a|b|base)\.(?:samples|fit|unscored|scored|merci)\.jsonl|shared\.head\.)/;

/** What the outputs depend on. A folder with the same plan is gone on with. */
async function planOf(request: ScoreTogetherRequest, reporter: Reporter): Promise<string> {
  const { source, model, head, fitOn, device, precision, context } = request;
  const weightsOf = async (name: string): Promise<string> => (await openModel(name, reporter)).identity.fingerprint;
  const inputs =
    "runs" in source
      ? source.runs.map(({ inputs, layout }) => [
          expandInputs(inputs).map((path) => [path, statSync(path).size, statSync(path).mtimeMs]),
          layout,
        ])
      : [
          [await weightsOf(source.policies[0]), await weightsOf(source.policies[1])],
          { ...source.sampling, prompts: fingerprint(readFileSync(source.sampling.prompts)) },
        ];
  const backbone = model === NO_MODEL ? model : model && (await weightsOf(model));
  const scorer = head && headFingerprint(locateHead(head), request);
  const masks = maskRulesIn(request.rules);
  return JSON.stringify({
    inputs,
    backbone,
    head: scorer,
    fitOn,
    device,
    precision,
    context,
    ...(masks.length > 0 && { masks }),
  });
}

async function claimFolder({ out, force }: ScoreTogetherRequest, plan: string): Promise<void> {
  mkdirSync(out, { recursive: true });
  const path = join(out, PLAN);
  if (existsSync(path) && readFileSync(path, "utf8") === plan) return;
  const earlier = readdirSync(out).filter((name) => name === PLAN || OWN_FILE.test(name));
  if (earlier.length > 0 && !force) {
    throw new UserError(
      [`${out} holds a comparison of other inputs. Choose another folder`, remedy("force", " to replace it"), "."],
      OTHER_COMPARISON,
    );
  }
  for (const name of earlier) rmSync(join(out, name));
  await writeAtomically(path, plan);
}

function refuseInputsInside({ source, out, head }: ScoreTogetherRequest): void {
  const inputs =
    "runs" in source ? source.runs.flatMap(({ inputs }) => expandInputs(inputs)) : [source.sampling.prompts];
  for (const name of existsSync(out) ? readdirSync(out).filter((one) => OWN_FILE.test(one)) : []) {
    prepareOutput(join(out, name), known([...inputs, head]), true);
  }
}

/** Scoring would find this out too, but only after all the sampling. */
async function refuseOtherTokenizers(
  request: ScoreTogetherRequest,
  policies: Both<string>,
  reporter: Reporter,
): Promise<void> {
  const { head, model = head === undefined ? undefined : (await openHead({ ...request, head })).backbone } = request;
  if (model === NO_MODEL) {
    throw new UserError(
      "Two checkpoints are compared token by token, and a count of wording has other tokens than theirs. " +
        "Choose a backbone of their family, or sample each by itself and compare the two files.",
    );
  }
  const [first, ...others] = await Promise.all(
    known([model, ...policies]).map((name) => describeModel(name, reporter)),
  );
  // Not the last ids, where a fine-tuned model may have added tokens.
  const ids = range(0, Math.min(...[first!, ...others].map(({ sizes }) => sizes.vocabulary)) / 2, 7);
  for (const other of others) {
    if ((await other.tokenizer.decode(ids)) === (await first!.tokenizer.decode(ids))) continue;
    throw new UserError(
      `${first!.identity.name} and ${other.identity.name} have different tokenizers, so one backbone cannot read both ` +
        "sides alike. Choose checkpoints of one family, or sample each by itself and compare the two files.",
    );
  }
}

/** A side's scored and unscored traces as one run, which knows what it was made from. */
async function* linesOfSide(files: readonly string[], side: string): AsyncGenerator<string> {
  for (const file of files) {
    for await (const line of createInterface({ input: createReadStream(file) })) {
      const trace = JSON.parse(line) as Trace;
      yield `${JSON.stringify({ ...trace, merci: { ...trace.merci, side } })}\n`;
    }
  }
}

/** Makes two runs whose bonuses can be compared: one backbone, and one head that favours neither. */
export async function scoreTogether(
  request: ScoreTogetherRequest,
  reporter: Reporter,
): Promise<Jobs["scoreTogether"]["result"]> {
  const { source, out: folder, device, precision, memory, gpu, context, activation, layers, rules } = request;
  const running = { device, precision, memory, gpu, context };
  const model = request.model ?? (request.head === undefined && "policies" in source ? source.policies[0] : undefined);
  if (request.head === undefined && model === undefined) {
    throw new UserError("A new head needs a backbone. Pass --model, the checkpoint that both runs were trained from.");
  }
  if (request.fitOn === "base" && ("runs" in source || request.model === undefined)) {
    throw new UserError("--fit-on base samples the backbone, so it needs --prompts and --model.");
  }
  refuseInputsInside(request);
  if ("policies" in source) await refuseOtherTokenizers(request, source.policies, reporter);
  await claimFolder(request, await planOf(request, reporter));

  /** Each output appears whole or not at all, so one that is there is done. */
  const make = async (name: string, job: (out: string, reporter: Reporter) => Promise<unknown>): Promise<string> => {
    const out = join(folder, name);
    const progress: Reporter["progress"] = (step) => reporter.progress({ ...step, stage: `${name}: ${step.stage}` });
    if (!existsSync(out)) await job(out, { progress, warn: reporter.warn });
    return out;
  };

  let scored: Both<ReadsTraces>;
  const fitted: string[] = [];
  const unscored: Both<string[]> = [[], []];
  if ("policies" in source) {
    const { policies, sampling } = source;
    const draw = (name: string, policy: string, changes = {}): Promise<string> =>
      make(name, (out, told) => sample({ ...sampling, ...running, ...changes, policy, out }, told));
    scored = [
      { inputs: [await draw("a.samples.jsonl", policies[0])] },
      { inputs: [await draw("b.samples.jsonl", policies[1])] },
    ];
    if (request.head === undefined) {
      const isSide = await isOneOf(model!, policies, reporter);
      const onBase = (request.fitOn ?? (isSide ? "both" : "base")) === "base";
      if (onBase && isSide)
        reporter.warn("The head is fitted on one side's answers, so the other side looks more novel than it is.");
      const heldOut = { seed: sampling.seed + 1, groupSize: Math.ceil(sampling.groupSize / (onBase ? 1 : 2)) };
      if (onBase) fitted.push(await draw("base.fit.jsonl", model!, heldOut));
      else
        for (const side of [0, 1] as const)
          fitted.push(await draw(`${SIDES[side]}.fit.jsonl`, policies[side], heldOut));
    }
  } else if (request.head === undefined) {
    const files = both((side) => ({
      fit: join(folder, `${SIDES[side]}.fit.jsonl`),
      rest: join(folder, `${SIDES[side]}.samples.jsonl`),
      unscored: join(folder, `${SIDES[side]}.unscored.jsonl`),
    }));
    files.forEach((one, side) => unscored[side]!.push(one.unscored));
    await writeHeldOut(source.runs, files, reporter);
    scored = both((side) => ({ inputs: [files[side].rest] }));
    fitted.push(...files.map((one) => one.fit));
  } else scored = source.runs;

  const head =
    request.head ??
    (await make("shared.head.safetensors", (out, told) =>
      fit({ inputs: fitted, model, rules, ...running, out }, told),
    ));
  const scoreSide = (side: 0 | 1): Promise<string> =>
    make(`${SIDES[side]}.merci.jsonl`, async (out) => {
      const policy = "policies" in source ? source.policies[side] : undefined;
      const part = await make(`${SIDES[side]}.scored.jsonl`, (into, told) =>
        score({ ...scored[side], model, head, activation, layers, policy, rules, ...running, out: into }, told),
      );
      const name = "policies" in source ? source.policies[side] : resolve(source.runs[side].inputs[0]!);
      await writeAtomically(out, linesOfSide([part, ...unscored[side]], name));
      rmSync(part);
    });
  return { runs: [await scoreSide(0), await scoreSide(1)] };
}

async function isOneOf(model: string, policies: readonly string[], reporter: Reporter): Promise<boolean> {
  const [own, ...others] = await Promise.all([model, ...policies].map((name) => openModel(name, reporter)));
  return others.some(({ identity }) => identity.fingerprint === own!.identity.fingerprint);
}
