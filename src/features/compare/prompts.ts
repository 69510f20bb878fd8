function sharedLength(texts: readonly string[], at: (text: string, index: number) => string | undefined): number {
  let length = 0;
  const [first = ""] = texts;
  while (length < first.length && texts.every((text) => at(text, length) === at(first, length))) length++;
  return length;
}

export interface Wrapper {
  before: string;
  after: string;
}

/** The words that open and close every one of a run's prompts: an instruction, or a template that we do not know. */
export function wrapperOf(cores: readonly string[]): Wrapper {
  if (cores.length < 2) return { before: "", after: "" };
  // Not into a word or a number, which would make "12" look like "2".
  const before = cores[0]!
    .slice(
      0,
      sharedLength(cores, (text, index) => text[index]),
    )
    .replace(/\w+$/, "");
  const rests = cores.map((core) => core.slice(before.length));
  const length = sharedLength(rests, (text, index) => text.at(-1 - index));
  return { before, after: rests[0]!.slice(rests[0]!.length - length).replace(/^\w+/, "") };
}

export function unwrapped(core: string, { before, after }: Wrapper): string {
  return core.slice(before.length, core.length - after.length).trim();
}
