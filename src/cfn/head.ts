import type { Graph, Value } from "../model/graph";

/** A Coin Flipping Network's head: hidden states to d coins. */
export interface Head {
  width: number;
  coins: number;
  /** How many visits the prior counts as. */
  offset: number;
  /** Only our own heads know these. */
  fit?: {
    backbone: { name: string; fingerprint: string };
    /** What one visit counts as: below 1 once the head has more states than it can tell apart. */
    visitWeight: number;
    /** The fingerprints of the traces that it was fitted on. */
    visited: ReadonlySet<string>;
  };
  /** From states [tokens, width] to outputs [tokens, coins]. */
  build(graph: Graph, states: Value): Value;
}

export const ACTIVATIONS = ["relu", "gelu", "silu", "tanh"] as const;
export type Activation = (typeof ACTIVATIONS)[number];

/** A state dict does not say what stands between its layers. */
export const NEEDS_ACTIVATION = "needs-activation";
