import type { GroupOutline } from "../runs/run";

/** Groups in a form that crosses threads quickly: as objects, a large run's take most of a second. */
export interface PackedGroups {
  names: string[];
  labels: (string | null)[];
  /** For each group, its FIGURES and then its members. */
  numbers: Float64Array;
}

const FIGURES = 11;

export function packGroups(groups: readonly GroupOutline[]): PackedGroups {
  const numbers = new Float64Array(groups.reduce((total, { members }) => total + FIGURES + members.length, 0));
  const labels = new Map<string | null, number>();
  let at = 0;
  for (const { index, step, prompt, label, scored, rewards, members } of groups) {
    if (!labels.has(label)) labels.set(label, labels.size);
    for (const figure of [
      index,
      step ?? NaN,
      prompt,
      labels.get(label)!,
      scored,
      rewards.total,
      rewards.count,
      rewards.seen,
      rewards.leastPart,
      rewards.mostPart,
      members.length,
    ])
      numbers[at++] = figure;
    for (const member of members) numbers[at++] = member;
  }
  return { names: groups.map(({ name }) => name), labels: [...labels.keys()], numbers };
}

export function unpackGroups({ names, labels, numbers }: PackedGroups): GroupOutline[] {
  let at = 0;
  const next = (): number => numbers[at++]!;
  return names.map((name) => {
    const [index, step, prompt, label, scored] = [next(), next(), next(), labels[next()]!, next()];
    const rewards = { total: next(), count: next(), seen: next(), leastPart: next(), mostPart: next() };
    const members: number[] = [];
    for (let left = next(); left > 0; left--) members.push(next());
    return { index, name, step: Number.isNaN(step) ? null : step, prompt, label, members, scored, rewards };
  });
}
