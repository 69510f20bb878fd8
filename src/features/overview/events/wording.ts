// A run's events in words, for the terminal, the page and the notification alike.
import { counted, decimal, excerpt, percent, percentOrUnder } from "../../../common/text";
import type { Move, RunEvent } from "./run-event";
import { describeMarker } from "./format";
import { NEXT_TO_NO_REASONING } from "./measures";
import type { Norms } from "./norms";
import { answersHeld } from "./problems";
import { canHaveEvents, eventsOf, failuresAmong, FEWEST_FOR_EVENTS } from "./story";
import { isCutOffJudged, numberedSteps, type Overview } from "../overview";

/** In characters. */
const ONE_WORD = 12;
/** A change over fewer steps reads as sudden. */
const GRADUAL_STEPS = 5;

const fromTo = ([before, after]: Move, write: (value: number) => string): string =>
  `from ${write(before)} to ${write(after)}`;
const inPlaces = (value: number): string => decimal(value, 2).replace("-", "−");
const characters = (count: number): string => counted(Math.round(count), "character");

function when({ step, settledAt, until, before }: RunEvent): string {
  if (!before) return "From the first step";
  if (until !== null) return `From step ${step} to step ${until}`;
  return settledAt - step >= GRADUAL_STEPS ? `Gradually from step ${step}` : `From step ${step}`;
}

/** A few words for the event, which fit after "From step 5,". */
function titleOf(event: RunEvent, { hasReasoning }: Norms): string {
  const { name, kind, figures, subject, reward } = event;
  const [before, after] = figures;
  const shorter = !hasReasoning
    ? "responses get shorter"
    : after > NEXT_TO_NO_REASONING || 2 * after > before!
      ? "the reasoning gets shorter"
      : after <= ONE_WORD && before! <= NEXT_TO_NO_REASONING
        ? "the reasoning is down to about one word"
        : "the reasoning is nearly gone";
  const titles: Record<RunEvent["name"], string> = {
    garbled: "responses turn into word salad",
    "other-script": "responses switch to another script",
    looping: "responses loop",
    empty: "responses are empty",
    "off-format": "the format breaks",
    "no-answer": "responses give no answer",
    "right-unpaid": "right answers go unrewarded",
    "wrong-paid": "wrong answers are rewarded",
    right:
      kind === "reward-fell"
        ? "fewer answers are right"
        : `answers get worse while the reward ${reward && reward[1] > reward[0] ? "rises" : "holds"}`,
    "reward-unrelated": "the reward ignores the answer",
    shorter,
    longer: "responses get longer",
    "cut-off": "responses are cut off",
    reward: "the reward falls",
    "reward-part": `${excerpt(subject ?? "", 40)} falls`,
    diversity: "groups become less diverse",
  };
  return titles[name];
}

function evidenceOf(event: RunEvent, overview: Overview): string {
  const { norms } = overview;
  const { name, figures, subject, reward, right } = event;
  const [before, after] = figures;
  const move: Move = [before ?? 0, after];
  const against = before === null ? "" : `, against ${before > 0 ? percentOrUnder(before) : "none"} before`;
  const share = (rest: string): string => `${percent(after)} ${rest}${against}`;
  const judge = norms.judge === "grader" ? "our grader" : "the file";
  switch (name) {
    case "garbled":
      return share("are a jumble of unrelated words or scripts");
    case "other-script":
      return share("are largely in a script that their prompt does not use");
    case "looping":
      return share("repeat the same words over and over");
    case "empty":
      return share("have no text");
    case "off-format": {
      const model = norms.isFormatOfRewarded ? "rewarded" : "the first";
      return share(
        `of the finished responses lack a marker that ${model} ones have (most often ${describeMarker(subject!)})`,
      );
    }
    case "no-answer":
      return share("of the finished ones have no final answer");
    case "right-unpaid":
      return share(`of those that ${judge} finds right earn about what a wrong one does`);
    case "wrong-paid":
      return share(`of the well-rewarded answers are wrong by ${judge}`);
    case "right":
      return `the share that ${judge} finds right goes ${fromTo(move, percent)}${reward ? `, and the mean reward ${fromTo(reward, inPlaces)}` : ""}`;
    case "reward-unrelated":
      return `our grader finds ${percent(after)} of the answers right, and those earn no more than the wrong ones`;
    case "shorter":
    case "longer":
      return `the median length goes from ${Math.round(move[0]).toLocaleString("en")} to ${characters(after)}`;
    case "cut-off":
      if (norms.tokenLimit !== null) return share(`reach the limit of ${counted(norms.tokenLimit, "token")}`);
      return share(isCutOffJudged(overview) ? "stop in mid-sentence with no answer" : "reach the token limit");
    case "reward": {
      const held = right && answersHeld(event, norms);
      return `its mean goes ${fromTo(move, inPlaces)}${held ? `, though ${judge} finds ${percent(right[1])} of the answers right (${percent(right[0])} before)` : ""}`;
    }
    case "reward-part":
      return `the mean of this part of the reward goes ${fromTo(move, inPlaces)}`;
    case "diversity": {
      const figure =
        subject === "ngram_overlap"
          ? `the overlap in wording goes ${fromTo(move, inPlaces)}`
          : `the number of distinct answers goes ${fromTo(move, (value) => decimal(value, 1))}`;
      const outcome = right ? `, and the share of right answers ${fromTo(right, percent)}` : "";
      return figure + (outcome || (reward ? `, and the mean reward ${fromTo(reward, inPlaces)}` : ""));
    }
  }
}

export const partsOfSentence = (event: RunEvent, overview: Overview): [opening: string, evidence: string] => [
  `${when(event)}, ${titleOf(event, overview.norms)}`,
  evidenceOf(event, overview),
];

export const sentenceOf = (event: RunEvent, overview: Overview): string =>
  `${partsOfSentence(event, overview).join(": ")}.`;

const listed = new Intl.ListFormat("en-GB");

/** The one line that the story opens with; null for traces that are no training run. */
export function verdictOf(overview: Overview): string | null {
  const steps = numberedSteps(overview);
  if (steps.length === 0) return null;
  if (!canHaveEvents(overview))
    return `It takes at least ${FEWEST_FOR_EVENTS.steps} steps and ${FEWEST_FOR_EVENTS.groups} groups to look for a problem in training.`;
  const failures = failuresAmong(eventsOf(overview));
  if (failures.length === 0) return `No problem was found in these ${counted(steps.length, "step")}.`;
  const onsets = failures.map((failure) => String(failure[0]!.step));
  const lasts = failures.flat().some(({ until }) => until === null);
  const verb = failures.length === 1 ? "A problem begins at step" : "Problems begin at steps";
  return `${verb} ${listed.format(onsets)}${lasts ? "" : ", and the run later recovers"}.`;
}
