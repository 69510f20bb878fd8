import { counted, decimal, excerpt, percent, shortName } from "../../common/text";
import { known } from "../../method/statistics";
import type { Overview } from "./overview";
import type { RunPay } from "./pay";
import { describeChanges } from "../phrases/wording";
import type { ChangedPhrase, PhraseChanges } from "../phrases/phrases";
import type { PromptHistory } from "./prompt-history";
import { describeApproach, describeGrouping } from "./approaches-wording";
import { TEXT_KINDS } from "./text-kinds";
import { eventsOf } from "./events/story";
import { sentenceOf, verdictOf } from "./events/wording";
import { sentencesOf } from "./wording";
import { describeCollapse } from "./collapse";
import { describeSize, drawnCurves } from "./overview-page";
import { validationCurves } from "./validation-curves";
import { aligned, indented, paragraphs } from "../../common/columns";

const [STEPS_LISTED, PROMPTS_LISTED] = [30, 20];

function stepsAsText(overview: Overview, curves = drawnCurves(overview)): string[] {
  const steps = overview.steps.length > 1 ? overview.steps.filter(({ step }) => step !== null) : overview.steps;
  const stride = Math.ceil(steps.length / STEPS_LISTED);
  const rows = steps.map(({ step }, at) => [
    String(step ?? "–"),
    ...curves.map(({ values, places }) => decimal(values[at], places)),
  ]);
  return [
    ...aligned([
      ["Step", ...curves.map(({ title, caution }) => (caution ? `${title} (${caution})` : title))],
      ...rows.filter((_, at) => at % stride === 0 || at === rows.length - 1),
    ]),
    ...(stride > 1 ? [`Only one step in every ${stride} is shown. --json has them all.`] : []),
  ];
}

function collapsedAsText({ prompts }: Overview): string[] {
  const collapsed = prompts.filter(({ collapse }) => collapse).sort((a, b) => a.collapse!.step - b.collapse!.step);
  const lines = collapsed
    .slice(0, PROMPTS_LISTED)
    .map(({ label, collapse }) => `From step ${collapse!.step}, ${describeCollapse(collapse!)}: ${excerpt(label, 80)}`);
  if (collapsed.length > lines.length) lines.push(`and ${collapsed.length - lines.length} more, which --json lists`);
  return lines.length > 0 ? ["Prompts that collapsed (follow one with --prompt TEXT)", ...indented(lines)] : [];
}

function payAsText({ bonus, tokens, phrases, sentences }: RunPay): string[][] {
  const shares =
    bonus && tokens
      ? aligned([
          ["", ...TEXT_KINDS],
          ["Share of the bonus", ...bonus.map(percent)],
          ["Share of the tokens", ...tokens.map(percent)],
        ])
      : [];
  const listed = phrases.map(
    ({ text, gain, trace }) => `+${decimal(gain)}  “${excerpt(text, 70)}” (index ${trace + 1})`,
  );
  return [
    ["What the bonus rewards", ...indented([...sentences, ...shares])],
    listed.length > 0 ? ["The phrases that added most to advantages", ...indented(listed)] : [],
  ];
}

export function storyAsText(overview: Overview): string[] {
  const events = eventsOf(overview).map(
    (event) => `${event.isProblem ? "Problem" : "Change "}  ${sentenceOf(event, overview)}`,
  );
  return known([verdictOf(overview), ...indented(events)]);
}

export function overviewAsText(overview: Overview, validation: Overview | null = null): string {
  return paragraphs([
    [`${excerpt(overview.name, 200)}: ${describeSize(overview)}`],
    storyAsText(overview),
    sentencesOf(overview, "terminal"),
    stepsAsText(overview),
    validation
      ? [`Validation: ${describeSize(validation)}`, ...stepsAsText(validation, validationCurves(validation).curves)]
      : [],
    collapsedAsText(overview),
    ...(overview.pay ? payAsText(overview.pay) : []),
  ]);
}

export function changesAsText(changes: PhraseChanges, labels: readonly string[]): string[] {
  const list = (title: string, phrases: readonly ChangedPhrase[]): string[] =>
    phrases.length === 0
      ? []
      : aligned([
          [title, ...labels],
          ...phrases.map(({ phrase, shares }) => [`  ${excerpt(phrase, 50)}`, ...shares.map(percent)]),
        ]);
  return [
    "What changed",
    ...indented([
      ...describeChanges(changes, labels),
      ...list("More common", changes.rising),
      ...list("Less common", changes.falling),
    ]),
  ];
}

export function historyAsText(history: PromptHistory): string {
  const { text, sentences, groups, approaches } = history;
  const rows = aligned([
    ["Step", "Group", "Right"],
    ...groups.map(({ step, name, right, labelled }) => [
      String(step ?? "–"),
      shortName(name, 40),
      `${right} of ${labelled}`,
    ]),
  ]);
  const described = approaches.flatMap((one) => [
    `${known([counted(one.traces, "trace"), one.right === null ? null : `${percent(one.right)} right`, describeApproach(one) || null]).join(", ")}: ${one.name}`,
    `  For example, index ${one.example.trace + 1}: ${excerpt(one.example.text, 140)}`,
  ]);
  return paragraphs([
    [excerpt(text, 600)],
    sentences,
    rows.map((row, at) => `${row}  ${groups[at - 1]?.answers ?? "Answers"}`),
    ["Approaches", ...indented([describeGrouping(history), ...described])],
  ]);
}
