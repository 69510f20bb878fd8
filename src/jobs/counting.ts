/** How a job comes by a count to add visits to: a new one, set up on a sample, or that of an earlier head. */
import { WHERE_MIDDLE_IS } from "../common/middle-layer";
import { UserError } from "../common/errors";
import { remedy } from "../common/remedies";
import { seededRandom } from "../common/random";
import type { Reporter } from "../common/reporter";
import { ScratchFile, type Extent } from "../common/scratch";
import { NGRAM_RECIPE, NO_MODEL } from "../common/wording-only";
import type { Visit } from "../counters/counter";
import type { Tally } from "../counters/tally";
import type { FitRecord } from "../counters/head";
import { openHead, type OpenHead } from "../counters/open";
import type { OwnFile } from "../counters/own-file";
import type { Recipe, TallyOptions } from "../counters/recipe";
import { recipeFor, recipeOf, type RecipeChoice } from "../counters/registry";
import { sum } from "../method/statistics";
import { tokensIn } from "../model/state-source";
import type { GroupOutline } from "../runs/run";
import type { StoredRun } from "../runs/stored-run";
import { bytesOf, type Tensor } from "../model/tensor/tensor";
import { openBackbone, type Backbone, type RunningOptions } from "./backbone";
import { backboneNameFor, checkPair, lacksMiddle } from "./head-and-backbone";
import type { Outputs } from "./outputs";
import type { GroupPart } from "./read-visits";
import { CHARACTERS_PER_TOKEN } from "./workload";

/** Enough to find the states' main directions, and few enough to set aside on disk. */
export const SAMPLE_TOKENS = 64_000;
const SAMPLE = { traces: 32, characters: SAMPLE_TOKENS * CHARACTERS_PER_TOKEN };

export const NOTHING_TO_COUNT = "The input has no response tokens that this model can count.";

export type OwnHead = OpenHead & { own: OwnFile; fit: FitRecord };

export async function openOwnHead(path: string): Promise<OwnHead> {
  const refusal = new UserError(
    `${path} was not fitted by Merci Lens, so visits cannot be added to it. Fit a head first.`,
  );
  const head = await openHead({ head: path }).catch((error: unknown) => {
    throw error instanceof UserError && error.kind ? refusal : error;
  });
  const { own, fit } = head;
  if (!fit || !own) throw refusal;
  return { ...head, own, fit };
}

export interface Counting {
  recipe: Recipe;
  backbone: Backbone;
  earlier: { head: OwnHead; open: ReturnType<Recipe["continue"]> } | null;
}

/** The command line asks for a count of wording by its recipe, and the editor in the place of a checkpoint. */
function newCountOf({ recipe, model }: RecipeChoice & { model?: string | undefined }): {
  recipe: Recipe;
  model: string;
} {
  if (recipe === NGRAM_RECIPE || model === NO_MODEL) {
    if ((recipe ?? NGRAM_RECIPE) === NGRAM_RECIPE && (model ?? NO_MODEL) === NO_MODEL)
      return { recipe: recipeFor({ recipe: NGRAM_RECIPE }), model: NO_MODEL };
    throw new UserError(["The ngram recipe counts wording only, so it reads no model. ", remedy("noModel"), "."]);
  }
  if (model !== undefined) return { recipe: recipeFor({ recipe }), model };
  throw new UserError(
    "Pass --model: the checkpoint whose hidden states are counted, usually the one that training started from. " +
      "To count wording only, which needs no model, pass --recipe ngram.",
  );
}

/** Refuses all that can be refused before the backbone loads. */
export async function prepareCounting(
  from: string | undefined,
  request: RecipeChoice & TallyOptions & RunningOptions & { model?: string | undefined },
  outputs: Outputs,
  reporter: Reporter,
): Promise<Counting> {
  if (from === undefined) {
    const { recipe, model } = newCountOf(request);
    const backbone = await openBackbone(model, request, reporter);
    outputs.spareModel(backbone);
    return { recipe, backbone, earlier: null };
  }
  const head = await openOwnHead(from);
  outputs.spareHead(head);
  if (head.learnsElsewhere) {
    throw new UserError(`${from} ${head.learnsElsewhere}.`);
  }
  const recipe = recipeOf(head.own);
  if (request.recipe !== undefined && recipeFor(request) !== recipe) {
    throw new UserError(`${from} was made by the ${recipe.storedAs} recipe, so it cannot go on as ${request.recipe}.`);
  }
  const open = recipe.continue(head.own, request);
  const backbone = await openBackbone(backboneNameFor({ ...request, head: from }, head), request, reporter);
  outputs.spareModel(backbone);
  if (lacksMiddle(head, backbone)) {
    throw new UserError(
      `${from} counts the backbone's middle layer too, and this server or ONNX export gives only the last. ${WHERE_MIDDLE_IS}`,
    );
  }
  checkPair(from, head, backbone, {
    ...reporter,
    // States of two backbones in one count would mean nothing.
    warn: (message) => {
      if (!backbone.unverified) throw new UserError(message);
      reporter.warn(message);
    },
  });
  return { recipe, backbone, earlier: { head, open } };
}

/** Traces from all over the input to set a count up on, and the others. */
export function drawSample(groups: readonly GroupOutline[], stored: StoredRun): Record<"sample" | "rest", GroupPart[]> {
  const random = seededRandom("whitening", 0);
  const lots = groups.flatMap(({ members }) => members.map((at) => ({ at, lot: random() })));
  const chosen = new Set<number>();
  let characters = 0;
  for (const { at } of lots.sort((a, b) => a.lot - b.lot)) {
    if (chosen.size >= SAMPLE.traces && characters >= SAMPLE.characters) break;
    chosen.add(at);
    characters += stored.charactersAt(at);
  }
  const parts = (wanted: boolean): GroupPart[] =>
    groups.flatMap(({ members }) => {
      const turns = [...members.keys()].filter((turn) => chosen.has(members[turn]!) === wanted);
      return turns.length > 0 ? [{ members: turns.map((turn) => members[turn]!), turns }] : [];
    });
  return { sample: parts(true), rest: parts(false) };
}

/** How many times the sample's text the whole has. */
export function scaleOf({ sample, rest }: Record<"sample" | "rest", GroupPart[]>, stored: StoredRun): number {
  const characters = (parts: GroupPart[]): number =>
    sum(parts.flatMap(({ members }) => members.map((at) => stored.charactersAt(at))));
  return 1 + characters(rest) / Math.max(1, characters(sample));
}

/** A count with no visits yet. The sample waits on disk for `use`, so that the backbone need not read it again. */
export async function setUp(
  { recipe, backbone }: Counting,
  sample: { visits: AsyncIterable<Visit>; scale: number },
  options: TallyOptions,
  use: (tally: Tally, visits: Iterable<Visit>) => Promise<void>,
  reporter: Reporter,
): Promise<Tally> {
  const width = backbone.sizes.hidden;
  const file = new ScratchFile();
  const setAside = ({ data }: Tensor): Extent => file.add(bytesOf(data));
  const restore = (extent: Extent): Tensor => ({
    data: new Float32Array(file.read(extent).buffer),
    dims: [extent.length / (4 * width), width],
  });
  const kept: (Omit<Visit, "states"> & { chunks: Extent[]; middle: Extent[] | undefined })[] = [];
  function* again(): Generator<Visit> {
    for (const { chunks, middle, ...visit } of kept) {
      yield { ...visit, states: { chunks: chunks.map(restore), middle: middle?.map(restore) } };
    }
  }
  function* states(): Generator<Visit["states"]> {
    for (const visit of again()) yield visit.states;
  }
  try {
    let visits = 0;
    for await (const { states: own, ...visit } of sample.visits) {
      kept.push({ ...visit, chunks: own.chunks.map(setAside), middle: own.middle?.map(setAside) });
      visits += tokensIn(own) * visit.trace.times;
    }
    if (visits === 0) throw new UserError(NOTHING_TO_COUNT);
    const tally = await recipe.start(states, width, { ...options, expectedVisits: visits * sample.scale }, reporter);
    await use(tally, again());
    return tally;
  } finally {
    file.close();
  }
}
