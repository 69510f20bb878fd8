import type { Reporter } from "../common/reporter";
import { openCheckpoint, type ModelDescription } from "../model/checkpoint";
import type { DeviceOptions } from "../model/devices/options";
import { openLocalReader } from "../model/local-reader";
import type { StateReader } from "../model/state-reader";

/** Where the backbone runs. */
export type RunningOptions = DeviceOptions;

/** The model that a head reads. Nothing is loaded before `load`. */
export interface Backbone extends ModelDescription {
  load(): Promise<StateReader>;
}

export async function openBackbone(source: string, options: RunningOptions, reporter: Reporter): Promise<Backbone> {
  const checkpoint = await openCheckpoint(source, reporter);
  return { ...checkpoint, load: () => openLocalReader(checkpoint, options, reporter) };
}
