import { z } from "zod";
import { UserError } from "../../common/errors";
import { counted } from "../../common/text";
import { questionOf } from "../../rollouts/chat/question";
import { analyseGroup, isScored, type GroupAnalysis, type ScoredTrace } from "../../runs/analysis";
import { describeSettings } from "../../runs/labels";
import { describeRightRule } from "../../runs/outcome/wording";
import { provenanceOf } from "../../runs/provenance";
import { traceTableOf } from "../export/trace-table";
import { rankedSpans, weighSpan } from "../trace/spans";
import { cautionsAbout } from "../trace/wording/cautions";
import { derivationOf, stepValue } from "../trace/wording/derivation";
import { describeProvenance } from "../trace/wording/provenance";
import { whySentences } from "../trace/wording/why";
import { cellsOf, partOfText, type AgentRun } from "./reply";

const [CHARACTERS_A_PAGE, PROMPT_CHARACTERS, SPANS_LISTED] = [4000, 1500, 5];
const NOT_SCORED =
  'This trace is not scored, so it has no bonus. "merci-lens score" writes a scored run, and with --recipe ngram it needs no model. A scored file outside this server\'s folders is not read.';

export const TRACE_QUERY = z.object({
  index: z.int().min(1).describe("The trace's index, as another reply gives it"),
  offset: z.int().min(0).default(0).describe("Give only the response, from this character on"),
});

function bonusReply(trace: ScoredTrace, group: GroupAnalysis): object {
  const spans = rankedSpans(trace, group);
  return {
    settings: describeSettings(group.settings),
    provenance: describeProvenance(provenanceOf([trace])),
    derivation: derivationOf(trace, group).map((step) => `${step.name}: ${stepValue(step)} (${step.working})`),
    spans: spans.length,
    largest_spans: spans.slice(0, SPANS_LISTED).map((span) => {
      const { share, without, text } = weighSpan(span, trace, group);
      return {
        share,
        bonus_without: without.bonus,
        shaped_without: without.shaped,
        rollout_text: partOfText(text, 200),
      };
    }),
  };
}

export async function traceReply({ index, offset }: z.output<typeof TRACE_QUERY>, open: AgentRun): Promise<object> {
  const { run, overview, traces, columns } = await traceTableOf(open.settings, open);
  const found = traces.find((one) => one.index === index - 1);
  if (!found) throw new UserError(`There is no trace ${index} among the ${counted(run.size, "trace")} of ${run.name}.`);
  const group = analyseGroup(run.load(found.group), open.settings);
  const trace = group.traces[found.row.number - 1]!;
  const { response: whole } = trace.trace;
  const response = partOfText(whole, CHARACTERS_A_PAGE, offset);
  const next = { next_offset: offset + CHARACTERS_A_PAGE < whole.length ? offset + CHARACTERS_A_PAGE : null };
  if (offset > 0) return { index, rollout_text: { response }, ...next };
  cautionsAbout(group, run).forEach(({ text }) => open.warn(text));
  const { figures, texts } = cellsOf(found, columns);
  return {
    ...figures,
    link: open.linkTo(found.index),
    right_from: describeRightRule(overview.rightRule, "terminal"),
    why: found.group.scored > 0 ? whySentences(trace, group) : [NOT_SCORED],
    ...(isScored(trace) && bonusReply(trace, group)),
    rollout_text: { ...texts, prompt: partOfText(questionOf(trace.trace), PROMPT_CHARACTERS), response },
    ...next,
  };
}
