import { runningOn, type Reporter } from "../common/reporter";
import { describeModel, openModel } from "../model/checkpoint";
import type { ModelDescription } from "../model/description";
import { withContext, withLimitedContext } from "../model/context";
import { Decoder } from "../model/decoder";
import type { DeviceOptions } from "../model/devices/options";
import { readingChanges, readingWholeTexts, type EditStateSource } from "../model/edit-states";
import { openLocalStates } from "../model/local-states";
import type { StateSource } from "../model/state-source";
import { Client } from "../model/servers/client";
import { usesServer, type ServerOptions } from "../model/servers/options";
import { findServedModel } from "../model/servers/served-model";
import { openServerStates } from "../model/servers/server-states";

/** Where the backbone runs. */
export type RunningOptions = DeviceOptions & ServerOptions;

/** The model that a head reads. Nothing is loaded before `load`. */
export interface Backbone extends ModelDescription {
  /** Its weights are on a server, so its fingerprint covers only its names there. */
  unverified?: boolean;
  /** Its states include those of a middle layer. */
  givesMiddle: boolean;
  /** `tokens` is about how many it will read. */
  load(tokens?: number): Promise<StateSource>;
  loadForEdits(): Promise<EditStateSource>;
}

async function openServedBackbone(
  source: string,
  options: RunningOptions & { server: string },
  reporter: Reporter,
): Promise<Backbone> {
  const client = new Client(options, reporter);
  const served = await findServedModel(client, options.servedModel ?? source);
  const model = await describeModel(source, reporter);
  // The server knows best what it runs. A trace that it would refuse is kept as unscored, like any that is too long.
  const limit = Number.isFinite(served.context) && {
    context: served.context,
    contextIsFixed: "the server takes no more",
  };
  const load = (): Promise<StateSource> => {
    reporter.progress(runningOn("the server"));
    return openServerStates(client, served, model);
  };
  return {
    ...withLimitedContext({ ...model, ...limit }, options),
    identity: { name: model.identity.name, fingerprint: served.fingerprint },
    unverified: true,
    givesMiddle: false,
    load,
    loadForEdits: async () => readingWholeTexts(await load()),
  };
}

export async function openBackbone(source: string, options: RunningOptions, reporter: Reporter): Promise<Backbone> {
  if (usesServer(options)) return openServedBackbone(source, options, reporter);
  const checkpoint = withContext(await openModel(source, reporter), options);
  const load = (tokens?: number): Promise<StateSource> => openLocalStates(checkpoint, options, reporter, tokens);
  const loadForEdits = async (): Promise<EditStateSource> =>
    "onnxFile" in checkpoint
      ? readingWholeTexts(await load())
      : readingChanges(await Decoder.load(checkpoint, options, reporter));
  return { ...checkpoint, givesMiddle: !("onnxFile" in checkpoint), load, loadForEdits };
}
