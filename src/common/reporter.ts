export interface Progress {
  stage: string;
  done?: number;
  total?: number;
  unit?: string;
  /** At the stage's rate so far. */
  secondsLeft?: number;
}

/** How long work talks to whoever started it. */
export interface Reporter {
  progress: (progress: Progress) => void;
  warn: (message: string) => void;
  /** Results so far, for a view that shows them as they come. Each job says what it sends. */
  preview?: ((data: unknown) => void) | undefined;
}

export const SILENT: Reporter = { progress() {}, warn() {} };

export function describeProgress({ stage, done, total, unit }: Progress): string {
  if (done === undefined) return stage;
  const whole = total === undefined ? "" : ` of ${total.toLocaleString("en")}`;
  return `${stage}: ${done.toLocaleString("en")}${whole} ${unit ?? ""}`.trimEnd();
}
