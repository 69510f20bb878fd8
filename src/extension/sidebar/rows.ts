import { group } from "d3-array";
import { rememberLast } from "../../method/remember";
import { stepsOf, type GroupOutline, type RunOutline } from "../../runs/run";

/** The tree asks for all of a row's children at once, so more groups than this are split into pages. */
const PAGE_GROUPS = 100;

/** Positions, not objects, so that a row stays itself when its run is read again. */
export type Row = { run: string } & (
  | { kind: "run" }
  | { kind: "step"; step: number | null }
  | { kind: "page"; step: number | null; from: number }
  | { kind: "group"; group: number }
  | { kind: "trace"; group: number; trace: number }
);

const byStep = rememberLast((groups: readonly GroupOutline[]) => group(groups, ({ step }) => step));

function hasSteps({ groups }: RunOutline): boolean {
  return [...byStep(groups).keys()].some((step) => step !== null);
}

export function groupsUnder(row: Row, { groups }: RunOutline): readonly GroupOutline[] {
  if (row.kind === "run") return groups;
  if ("group" in row) return groups.slice(row.group, row.group + 1);
  const inStep = byStep(groups).get(row.step) ?? [];
  return row.kind === "page" ? inStep.slice(row.from, row.from + PAGE_GROUPS) : inStep;
}

export function childrenOf(row: Row, outline: RunOutline): Row[] {
  const { run } = row;
  const groups = groupsUnder(row, outline);
  if (row.kind === "trace") return [];
  if (row.kind === "group") return (groups[0]?.members ?? []).map((trace) => ({ ...row, kind: "trace", trace }));
  if (row.kind === "run" && hasSteps(outline)) return stepsOf(outline).map((step) => ({ kind: "step", run, step }));
  if (groups.length <= PAGE_GROUPS) return groups.map(({ index }) => ({ kind: "group", run, group: index }));
  const { step } = groups[0]!;
  const pages = Math.ceil(groups.length / PAGE_GROUPS);
  return Array.from({ length: pages }, (_, page) => ({ kind: "page", run, step, from: page * PAGE_GROUPS }));
}

export function parentOf(row: Row, outline: RunOutline): Row | undefined {
  const { run } = row;
  const holding = (step: number | null): Row =>
    hasSteps(outline) ? { kind: "step", run, step } : { kind: "run", run };
  if (row.kind === "run") return undefined;
  if (row.kind === "step") return { kind: "run", run };
  if (row.kind === "page") return holding(row.step);
  if (row.kind === "trace") return { kind: "group", run, group: row.group };
  const own = outline.groups[row.group]!;
  const siblings = byStep(outline.groups).get(own.step)!;
  if (siblings.length <= PAGE_GROUPS) return holding(own.step);
  const place = siblings.indexOf(own);
  return { kind: "page", run, step: own.step, from: place - (place % PAGE_GROUPS) };
}
