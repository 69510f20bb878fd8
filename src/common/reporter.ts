import type { Message } from "./remedies";

export interface Progress {
  stage: string;
  done?: number;
  total?: number;
  unit?: string;
  /** Where the model runs, such as "cuda in fp16". A job says so once, and it holds until its next model. */
  place?: string | undefined;
  /** How many the model has read or written, in a stage that runs one. */
  tokens?: number;
  tokensPerSecond?: number;
  /** At the stage's rate so far. */
  secondsLeft?: number;
  /** Said once, if it was asked for: what a token of a short text takes in fp32, and how much faster int8 reads it. */
  int8?: { secondsPerToken: number; speedup: number };
}

/** How long work talks to whoever started it. */
export interface Reporter {
  progress: (progress: Progress) => void;
  warn: (message: Message) => void;
  /** Results so far, for a view that shows them as they come. Each job says what it sends. */
  preview?: ((data: unknown) => void) | undefined;
}

export const SILENT: Reporter = { progress() {}, warn() {} };

export function runningOn(place: string): Progress {
  return { stage: `Running on ${place}`, place };
}

type Count = { done: number; total: number };

/** For work on a run's groups, which offers a way to count them often. Counting takes time, so it is done seldom. */
export function atIntervals(ms: number, stage: string, tell: Reporter["progress"]): (count: () => Count) => void {
  let next = performance.now() + ms;
  return (count) => {
    if (performance.now() < next) return;
    tell({ stage, ...count(), unit: "groups" });
    next = performance.now() + ms;
  };
}

/** Before this, a rate says little. */
const SETTLING_SECONDS = 5;

/** Times a stage from the moment that it is made. */
export class Pace {
  private readonly began = performance.now();
  private ahead = { seconds: 0, share: 1 };

  /** The time so far was spent in advance, on this share of the work. */
  workedAhead(share: number): void {
    this.ahead = { seconds: this.seconds, share };
  }

  /** `share` is how much of the work that this stage had to do is done. */
  at(tokens: number, share: number): Pick<Progress, "tokens" | "tokensPerSecond" | "secondsLeft"> {
    const inAdvance = share < this.ahead.share ? this.ahead.seconds * (1 - share / this.ahead.share) : 0;
    const seconds = this.seconds - inAdvance;
    return {
      tokens,
      ...(tokens > 0 && { tokensPerSecond: tokens / seconds }),
      ...(share > 0 &&
        seconds >= SETTLING_SECONDS && { secondsLeft: Math.max(0, (seconds * (1 - share)) / share - inAdvance) }),
    };
  }

  private get seconds(): number {
    return (performance.now() - this.began) / 1000;
  }
}

export function describeTime(seconds: number): string {
  if (seconds < 90) return `${Math.ceil(seconds / 5) * 5} s`;
  return seconds < 90 * 60 ? `${Math.round(seconds / 60)} min` : `${roughly(seconds / 3600)} h`;
}

const roughly = (value: number): string => value.toLocaleString("en", { maximumSignificantDigits: 2 });

export function describeProgress({ stage, done, total, unit, place, tokensPerSecond, secondsLeft }: Progress): string {
  if (done === undefined) return stage;
  const whole = total === undefined ? "" : ` of ${total.toLocaleString("en")}`;
  return [
    `${stage}: ${done.toLocaleString("en")}${whole} ${unit ?? ""}`.trimEnd(),
    place,
    tokensPerSecond && `${roughly(tokensPerSecond)} tokens/s`,
    secondsLeft && `${describeTime(secondsLeft)} left`,
  ]
    .filter(Boolean)
    .join(" · ");
}
