import { InvalidArgumentError, type Command } from "commander";
import { FORMATS } from "../traces/formats";
import type { LayoutOptions } from "../traces/layout";

export function numberWhere(accepts: (value: number) => boolean, expected: string): (text: string) => number {
  return (text) => {
    const value = text.trim() === "" ? NaN : Number(text);
    if (!Number.isFinite(value) || !accepts(value)) throw new InvalidArgumentError(`It must be ${expected}.`);
    return value;
  };
}

export const anyNumber = numberWhere(() => true, "a number");

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function collectField(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const match = /^([^=]+)=(.+)$/.exec(text);
  if (!match) throw new InvalidArgumentError("Write it as KEY=PATH, like response=a.b[].c");
  return { ...earlier, [match[1]!]: match[2]! };
}

export interface LayoutFlags {
  format?: string;
  field?: Record<string, string>;
}

export function readingTraces(command: Command): Command {
  return command
    .argument("<FILE...>", "rollout files, or folders of them")
    .option("--format <NAME>", `${FORMATS.map(({ name }) => name).join(", ")} (default: recognised from the content)`)
    .option("--field <KEY=PATH>", "where a field is found, like response=a.b[].c; may be repeated", collectField);
}

export function layoutOf({ format, field }: LayoutFlags): LayoutOptions {
  return { format, fields: field };
}
