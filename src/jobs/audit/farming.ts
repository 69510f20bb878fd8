import { CHARACTERS_PER_TOKEN, Meter } from "../workload";
import type { Reporter } from "../../common/reporter";
import { reportedTraces } from "../../features/export/report-traces";
import { withNovelty, type TriedGroup } from "../../features/farming/trials";
import { FEWEST_PROMPTS } from "../../features/plan/tally";
import type { Settings } from "../../method/settings";
import { sum } from "../../method/statistics";
import type { Trace } from "../../rollouts/trace";
import type { RunTrace } from "../../runs/run";
import { groupsToPad } from "../farming/choose";
import { padGroup, type Padder } from "../farming/pad";
import type { Candidates } from "./candidates";
import { MAX_TOKENS } from "./sample";

const RANKED_AMONG = 8;

const tokensOf = ({ response }: Trace): number => response.length / CHARACTERS_PER_TOKEN;

export type ToPad = Omit<TriedGroup, "padded"> & { places: number[] };

/** Groups of unseen traces, for as long as the budget lasts. A trace that will not be read keeps only its reward. */
export function chooseToPad({ heldOut }: Candidates, settings: Settings, budget: number, seed: number): ToPad[] {
  const isUsable = ({ index, trace }: RunTrace): boolean => heldOut.isUnseen(index) && tokensOf(trace) <= MAX_TOKENS;
  const chosen: ToPad[] = [];
  for (const { group, places } of groupsToPad(heldOut.run, settings, seed, isUsable)) {
    const usable = [...group.traces.keys()].filter((place) => isUsable(group.traces[place]!));
    const read = [...new Set([...places, ...usable])].slice(0, RANKED_AMONG);
    const traces = group.traces.map(({ trace }, place): Trace => {
      const { reward, advantage } = trace;
      return read.includes(place) ? trace : { group: "", response: "", reward, advantage };
    });
    if (read.length < 2) continue;
    chosen.push({ step: group.step, prompt: group.prompt, traces, places });
    if ((budget -= sum(traces.map(tokensOf))) < 0 && chosen.length > FEWEST_PROMPTS) break;
  }
  return chosen;
}

export async function padUnseen(
  chosen: readonly ToPad[],
  padder: Omit<Padder, "meter">,
  reporter: Reporter,
): Promise<TriedGroup[]> {
  const meter = new Meter("Padding right traces", sum(chosen.map(({ places }) => places.length)), reporter);
  const tried: TriedGroup[] = [];
  for (const { traces, places, ...heading } of chosen) {
    const turn = sum(tried.map(({ padded }) => padded.length));
    const { measured, padded } = await padGroup(traces, places, turn, { ...padder, meter });
    const kept = reportedTraces(traces.map((trace, place) => withNovelty(trace, measured[place])));
    tried.push({ ...heading, traces: kept, padded });
  }
  return tried;
}
