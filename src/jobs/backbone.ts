import { runningOn, type Reporter } from "../common/reporter";
import { NO_MODEL } from "../common/wording-only";
import { describeModel, openCheckpoint, openModel } from "../model/checkpoint";
import type { ModelDescription } from "../model/description";
import { withContext, withLimitedContext } from "../model/context";
import { Decoder } from "../model/decoder";
import type { DeviceOptions } from "../model/devices/options";
import { readingChanges, readingWholeTexts, type EditStateSource } from "../model/edit-states";
import { openLocalStates } from "../model/local-states";
import type { StateSource } from "../model/state-source";
import { Client } from "../model/servers/client";
import { extractsStates } from "../model/servers/extraction";
import { usesServer, type ServerOptions } from "../model/servers/options";
import { findServedModel } from "../model/servers/served-model";
import { openServerStates } from "../model/servers/server-states";
import { WORD_STATE_WIDTH, WORD_STATES, WORDS_IDENTITY } from "../model/words";

/** Where the backbone runs. */
export type RunningOptions = DeviceOptions & ServerOptions;

/** Nothing is loaded before `load`. */
interface Loadable {
  /** Its weights are on a server, so its fingerprint covers only its names there. */
  unverified?: boolean;
  /** Its states include those of a middle layer. */
  givesMiddle: boolean;
  /** `tokens` is about how many it will read. */
  load(tokens?: number): Promise<StateSource>;
  loadForEdits(): Promise<EditStateSource>;
}

/** What the ngram recipe has in the place of a model. */
export interface WordReader extends Pick<ModelDescription, "identity" | "files" | "settingsFiles"> {
  wordingOnly: true;
  sizes: { hidden: number };
  tokenizer: { fingerprint: string };
}

/** What a head reads. */
export type Backbone = Loadable & (ModelDescription | WordReader);

export const WORD_READER: Loadable & WordReader = {
  wordingOnly: true,
  identity: WORDS_IDENTITY,
  sizes: { hidden: WORD_STATE_WIDTH },
  tokenizer: { fingerprint: WORDS_IDENTITY.fingerprint },
  files: [],
  settingsFiles: [],
  givesMiddle: false,
  load: () => Promise.resolve(WORD_STATES),
  loadForEdits: () => Promise.resolve(readingWholeTexts(WORD_STATES)),
};

async function openServedBackbone(
  source: string,
  options: RunningOptions & { server: string },
  reporter: Reporter,
): Promise<Backbone> {
  const client = new Client(options, reporter);
  const served = await findServedModel(client, options.servedModel ?? source);
  const model = await describeModel(source, reporter);
  const checkpoint = (await extractsStates(client, served)) ? await openCheckpoint(source, reporter) : undefined;
  // The server knows best what it runs. A trace that it would refuse is kept as unscored, like any that is too long.
  const limit = Number.isFinite(served.context) && {
    // Extracting is done by a completion, whose one token needs room too.
    context: served.context - (checkpoint ? 1 : 0),
    contextIsFixed: "the server takes no more",
  };
  const load = (): Promise<StateSource> => {
    reporter.progress(runningOn("the server"));
    return openServerStates(client, served, model, checkpoint);
  };
  return {
    ...withLimitedContext({ ...model, ...limit }, options),
    identity: { name: model.identity.name, fingerprint: served.fingerprint },
    unverified: true,
    givesMiddle: checkpoint !== undefined,
    load,
    loadForEdits: async () => readingWholeTexts(await load()),
  };
}

export async function openBackbone(source: string, options: RunningOptions, reporter: Reporter): Promise<Backbone> {
  if (source === NO_MODEL) return WORD_READER;
  if (usesServer(options)) return openServedBackbone(source, options, reporter);
  const checkpoint = withContext(await openModel(source, reporter), options);
  const load = (tokens?: number): Promise<StateSource> => openLocalStates(checkpoint, options, reporter, tokens);
  const loadForEdits = async (): Promise<EditStateSource> =>
    "onnxFile" in checkpoint
      ? readingWholeTexts(await load())
      : readingChanges(await Decoder.load(checkpoint, options, reporter));
  return { ...checkpoint, givesMiddle: !("onnxFile" in checkpoint), load, loadForEdits };
}
