/** How long a slider's move takes for a group of 16 traces of 4,096 tokens, against working it all out afresh. */
import { resolveSettings, type SettingOverrides } from "../src/method/settings";
import { analyseGroup } from "../src/runs/analysis";
import { buildRun, type Run, type RunGroup } from "../src/runs/run";
import { DEFAULT_DISPLAY } from "../src/features/trace/display";
import { present } from "../src/features/inspector/present";
import { subjectIn } from "../src/features/trace/subject";
import { layOutTrace } from "../src/features/trace/trace-page";
import { WHOLE_TABLE } from "../src/features/table/table";
import { syntheticTrace } from "./synthetic.mts";

const MOVES = 60;
const SLIDERS: Record<string, (move: number) => SettingOverrides> = {
  top: (move) => ({ top: 0.1 + move / 100 }),
  minRun: (move) => ({ minRun: 1 + (move % 6) }),
  gamma: (move) => ({ gamma: move / 50 }),
  repeatWindow: (move) => ({ repeatWindow: 4 + (move % 20) }),
  scriptShare: (move) => ({ scriptShare: move / 100 }),
};

const saved = resolveSettings();
const freshRun = (): Run =>
  buildRun(
    "bench",
    Array.from({ length: 16 }, (_, index) => syntheticTrace(4096, index)),
  );

const groupOf = (run: Run): RunGroup => run.load(run.groups[0]!);

function median(times: number, work: (move: number) => unknown): number {
  const durations = Array.from({ length: times }, (_, move) => {
    const start = performance.now();
    work(move);
    return performance.now() - start;
  });
  return durations.sort((a, b) => a - b)[times >> 1]!;
}

const coldRuns = Array.from({ length: 9 }, freshRun);
const cold = median(coldRuns.length, (move) => analyseGroup(groupOf(coldRuns[move]!), saved));
const run = freshRun();
console.log(`Afresh: ${cold.toFixed(1)} ms`);
console.table(
  Object.entries(SLIDERS).map(([slider, at]) => {
    const group = median(MOVES, (move) => analyseGroup(groupOf(run), resolveSettings(at(move))));
    const views = median(MOVES, (move) => {
      const subject = subjectIn(run, 0, { settings: resolveSettings(at(move)), saved });
      return [
        layOutTrace(subject, DEFAULT_DISPLAY),
        present(subject, DEFAULT_DISPLAY, { page: "group", query: WHOLE_TABLE, offset: 0 }),
      ];
    });
    return {
      slider,
      "group, ms": group.toFixed(1),
      "of afresh": (group / cold).toFixed(2),
      "with the views' data, ms": views.toFixed(1),
    };
  }),
);
