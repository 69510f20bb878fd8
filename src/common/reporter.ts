export interface Progress {
  stage: string;
  done?: number;
  total?: number;
  unit?: string;
}

/** How long work talks to whoever started it. */
export interface Reporter {
  progress: (progress: Progress) => void;
  warn: (message: string) => void;
}

export function describeProgress({ stage, done, total, unit }: Progress): string {
  if (done === undefined || total === undefined) return stage;
  return `${stage}: ${done.toLocaleString("en")} of ${total.toLocaleString("en")} ${unit ?? ""}`.trimEnd();
}
