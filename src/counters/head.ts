import { NGRAM_RECIPE } from "../common/wording-only";
import type { Counter, SourceFinder, VisitedTrace } from "./counter";
import type { Site } from "./site";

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

/** A stored count of states: a Coin Flipping Network's head, or the visits themselves. */
export interface Head {
  width: number;
  /** 0 for a head that counts directly. */
  coins: number;
  /** How many visits the prior counts as. */
  offset: number;
  fit?: FitRecord;
  /** It reads the backbone's middle layer as well as the last. */
  readsMiddle?: boolean;
  /** What a run records of it, besides the above. */
  details?: {
    recipe: string;
    resolution?: number;
    half_life?: number | undefined;
    thinned?: true | undefined;
    leaves_out?: true | undefined;
  };
  /** On the CPU, unless it is one that can run at the `site`. */
  load(site?: Site): Promise<Counter>;
  /** For a head whose counter cannot say where its counts come from, but that keeps visits beside it. */
  loadVisits?(): Promise<SourceFinder>;
  /** Whole traces that it has counted, and their share of its visits. Null where it keeps none. */
  keptTraces?(): { traces: VisitedTrace[]; share: number } | null;
  /** For the head that a scoring left: the count as one of the run's steps met it, by that step's fingerprint. */
  atStage?(fingerprint: string): Head | undefined;
  /** Why visits cannot be added to it here, although it is one of ours. */
  learnsElsewhere?: string;
  /** Why this stage of a count can only be estimated. */
  inexact?: string | undefined;
}

export const countsWording = ({ details }: Pick<Head, "details">): boolean => details?.recipe === NGRAM_RECIPE;

export const ACTIVATIONS = ["relu", "gelu", "silu", "tanh"] as const;
export type Activation = (typeof ACTIVATIONS)[number];

/** What a state dict does not say. */
export interface NetworkShape {
  activation?: Activation | undefined;
  /** The layers' names, from the input to the output. */
  layers?: string[] | undefined;
}

export interface HeadChoice extends NetworkShape {
  /** A file, or a CFN checkpoint's folder. */
  head: string;
  /** The fingerprint of one of its stages. */
  stage?: string | undefined;
}

export const NEEDS_ACTIVATION = "needs-activation";
/** The error's `choices` are the layers' names. */
export const NEEDS_LAYERS = "needs-layers";
