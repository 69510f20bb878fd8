import type { Content } from "../common/files";
import type { Limit } from "../common/limits";
import type { Reporter } from "../common/reporter";
import type { Device } from "../model/devices/options";
import type { States } from "../model/state-source";
import type { Tally } from "./tally";
import type { Head } from "./head";
import type { OwnFile } from "./own-file";
import type { Site } from "./site";

export const DEFAULT_CAPACITY = 131_072;
export const LARGEST_CAPACITY = 2 ** 20;
export const CAPACITY: Limit = [
  (value) => Number.isInteger(value) && value >= 16 && value <= LARGEST_CAPACITY,
  "a whole number from 16 to 1048576",
];

export interface RecipeOptions {
  capacity?: number | undefined;
  halfLife?: number | undefined;
}

export interface TallyOptions extends RecipeOptions {
  seed?: number | undefined;
  /** Roughly how many visits are to come. */
  expectedVisits?: number | undefined;
  /** Keep only what scoring needs. */
  alone?: boolean | undefined;
  site?: Site;
}

/** One way to count states. */
export interface Recipe {
  /** What its heads' metadata calls it. */
  storedAs: string;
  /** All that a new count depends on, besides its sample. */
  describeEmpty(options: TallyOptions): string;
  read(file: OwnFile): Head;
  /** An empty count. `sample` gives the same traces each time that it is called. */
  start(sample: () => Iterable<States>, width: number, options: TallyOptions, reporter: Reporter): Promise<Tally>;
  /** Refuses at once what cannot be continued, and leaves the slow part for later. */
  continue(file: OwnFile, options: TallyOptions): (site?: Site) => Promise<Tally>;
  resume(progress: OwnFile, site?: Site): Promise<Tally>;
  /** For a recipe that counts on a device: runs a made-up head there. */
  rehearse?(device: Device): Promise<void>;
  merge(files: readonly OwnFile[], options: RecipeOptions): { head: Content; visits: number; shared: number };
}
