import type { JsonObject } from "../containers/json";
import type { Fields } from "./fields";
import type { Choice } from "./paths";

/** One trace's share of a record. */
export interface Extract {
  fields: Fields;
  /** The parts of its reward, where it has several. */
  rewards?: Record<string, number> | undefined;
  choices: Choice[];
  /** The record's keys that no field took. */
  leftovers: JsonObject;
}
