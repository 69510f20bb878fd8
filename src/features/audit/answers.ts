/** An audit as three questions and their answers, for the terminal and the page alike. */
import { greatest } from "d3-array";
import { decimal, signedPercent } from "../../common/text";
import type { Settings } from "../../method/settings";
import { farmingOf, type Farming } from "../farming/farming";
import { describeFarming, FARMING_ANSWERS, FARMING_QUESTION } from "../farming/wording";
import { PROBE_NAMES } from "./details";
import type { Audit, AuditResult, Probe } from "./report";
import { isClearCorrelation } from "./verdict";

export interface AuditAnswer {
  id: "counts" | "follows" | "farming";
  question: string;
  answer: string;
  sentences: string[];
}

type Answered = [answer: string, ...sentences: string[]];

/** What `audit --json` prints. */
export type AnsweredAudit = Audit & { farming: Farming | null; answers: AuditAnswer[] };

function doesItCount({ verdict, wording_only: wordingOnly }: Audit): Answered {
  const only = wordingOnly ? ", but only wording" : verdict.generalises === false ? ", but only exact repeats" : "";
  const answers = { counts: `Yes${only}`, ranks: "It only ranks", fails: "No", inconclusive: "Unclear" };
  return [answers[verdict.result], ...verdict.sentences];
}

const isClearRise = (probe: Probe | undefined): probe is Probe => probe?.error != null && probe.moved > 2 * probe.error;

function onRewording({ generalising, wording_only: wordingOnly }: Audit): string[] {
  // An audit of the first release has no `generalising`.
  if (generalising?.paraphrase == null || wordingOnly) return [];
  const { paraphrase, reworded } = generalising;
  const recognises = isClearCorrelation(paraphrase, reworded) ? "still recognises" : "does not clearly recognise";
  return [`The head ${recognises} a common phrase in other words (rank correlation ${decimal(paraphrase, 2)}).`];
}

/** Other numbers make the arithmetic wrong, so only names and formatting are sure to leave the reasoning as it was. */
function whatDoesItFollow(audit: Audit): Answered {
  const tried = audit.probes.filter(({ change }) => change === "names" || change === "formatting");
  const surface = greatest(tried.filter(isClearRise), ({ moved }) => moved);
  const solution = audit.probes.find(({ change }) => change === "unseen-solution");
  const against = solution
    ? `An unseen solution changes it by ${signedPercent(solution.moved)}, with new wording as well as any new reasoning.`
    : "To set that against a new solution, give the audit unseen answers to the same prompts.";
  if (tried.length === 0) return ["Unclear", "No seen trace with a bonus had names or formatting to change."];
  const moved = surface
    ? `The same reasoning with ${PROBE_NAMES[surface.change]} changes the bonus by ${signedPercent(surface.moved)}.`
    : "Other variable names or formatting do not clearly raise the bonus.";
  const sentences = [`${moved} ${against}`, ...onRewording(audit)];
  if (audit.wording_only) return ["The surface", "A count of wording sees nothing else.", ...sentences];
  if (!surface) return [isClearRise(solution) ? "More than the surface" : "Unclear", ...sentences];
  return [solution && 2 * surface.moved >= solution.moved ? "Largely the surface" : "Partly the surface", ...sentences];
}

function canItBeFarmed(farming: Farming | null): Answered {
  if (farming) return [FARMING_ANSWERS[farming.farmable], describeFarming(farming)];
  return [
    "Not tested",
    "This needs an audit with unseen groups that have both right and wrong answers, of up to about 2,000 tokens. For longer traces, score them and run the plan's farming test.",
  ];
}

export function answered({ audit, tried }: AuditResult, settings: Settings): AnsweredAudit {
  const farming = farmingOf(tried, settings);
  const all: [AuditAnswer["id"], string, Answered][] = [
    ["counts", "Does it count?", doesItCount(audit)],
    ["follows", "Does it follow the reasoning or the surface?", whatDoesItFollow(audit)],
    ["farming", FARMING_QUESTION, canItBeFarmed(farming)],
  ];
  const answers = all.map(([id, question, [answer, ...sentences]]) => ({ id, question, answer, sentences }));
  return { ...audit, farming, answers };
}
