import type { Tensor } from "../tensor/tensor";

/** Something that maps rows of states to rows of numbers, ready to run. */
export interface Network {
  run(states: Tensor): Promise<Tensor>;
  release(): Promise<void>;
}

/** Only our own heads know this. */
export interface FitRecord {
  backbone: { name: string; fingerprint: string };
  /** What one visit counts as: below 1 once the head has more states than it can tell apart. */
  visitWeight: number;
  /** How many traces it was fitted on, repeats included. */
  traces: number | undefined;
  /** Their fingerprints. */
  visited: ReadonlySet<string>;
}

/** A Coin Flipping Network's head: hidden states to d coins. */
export interface Head {
  width: number;
  coins: number;
  /** How many visits the prior counts as. */
  offset: number;
  fit?: FitRecord;
  load(): Promise<Network>;
}

export const ACTIVATIONS = ["relu", "gelu", "silu", "tanh"] as const;
export type Activation = (typeof ACTIVATIONS)[number];

/** What a state dict does not say. */
export interface Wiring {
  activation?: Activation | undefined;
  /** The layers' names, from the input to the output. */
  layers?: string[] | undefined;
}

export interface HeadChoice extends Wiring {
  /** A file, or a CFN checkpoint's folder. */
  head: string;
}

export const NEEDS_ACTIVATION = "needs-activation";
/** The error's `choices` are the layers' names. */
export const NEEDS_LAYERS = "needs-layers";
