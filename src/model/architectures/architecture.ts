import type { Value } from "../tensor/graph";
import type { Blocks } from "./blocks";
import type { Structure } from "./structure";

/** One model family, with its config applied. */
export interface Architecture extends Structure {
  /** One layer, from the residual stream [tokens, hidden] to the residual stream. */
  layer(blocks: Blocks, x: Value, index: number): Value;
  finalNorm(blocks: Blocks, x: Value): Value;
}
