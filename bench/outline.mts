/**
 * How often the outline gives a sentence the kind that published labels give its paragraph.
 *
 *   npx tsx bench/outline.mts [FILE]
 */
import { mean } from "d3-array";
import { readFileSync } from "node:fs";
import { percent } from "../src/common/text";
import { sectionsOf, type SectionKind } from "../src/runs/outline/sections";

interface Labelled {
  response: string;
  labels: { start: number; paragraph: string }[];
}

const LABELS: Record<SectionKind, string> = {
  solve: "General",
  answer: "General",
  check: "Verify",
  "other-way": "Explore",
};

const path = process.argv[2] ?? "../shared/rollouts/r1_labelled_sentences.jsonl";
const traces = readFileSync(path, "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line) as Labelled);

for (const [half, name] of ["Odd lines, which the rules were written from", "Even lines, held out"].entries()) {
  const own = traces.filter((_, index) => index % 2 === half);
  const pairs = own.flatMap(({ response, labels }) => {
    const sections = sectionsOf(response);
    return labels.map(({ start, paragraph }) => ({
      theirs: paragraph,
      ours: LABELS[sections.find(({ end }) => start < end)!.kind],
    }));
  });
  const agreement = (some: typeof pairs): string =>
    `${percent(mean(some, ({ ours, theirs }) => Number(ours === theirs)) ?? 0)} of ${some.length}`;
  console.log(`${name}: ${own.length} traces, ${agreement(pairs)} sentences agree.`);
  console.table(
    [...new Set(Object.values(LABELS))].map((label) => ({
      label,
      found: agreement(pairs.filter(({ theirs }) => theirs === label)),
      "right where we say so": agreement(pairs.filter(({ ours }) => ours === label)),
    })),
  );
}
