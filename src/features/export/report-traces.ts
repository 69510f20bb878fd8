/** A report is passed on, so its traces keep only what its views show, quote no other trace, and hold no whole path. */
import { group } from "d3-array";
import { shortPath, withShortPaths } from "../../common/short-path";
import { rewardComponents } from "../table/survey";
import { known } from "../../method/statistics";
import { rewardPartsOf } from "../../runs/outcome/reward-parts";
import { merciInfoSchema, type MerciInfo } from "../../rollouts/merci-info";
import { groupKeyOf, type Trace } from "../../rollouts/trace";

const SHOWN_FIELDS = [
  ...["group", "step", "prompt", "messages", "response", "reward", "advantage", "answer", "correct"],
  ...["first_input", "finish_reason", "tokens", "inverse_counts", "merci", "response_ids"],
];

type Visit = NonNullable<MerciInfo["nearest"]>[number];

function only<Fields extends object>(fields: Fields, keys: readonly string[]): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([key]) => keys.includes(key))) as Fields;
}

function withoutPaths<Value>(value: Value): Value {
  if (value === undefined) return value;
  const json = JSON.stringify(value);
  return JSON.parse(json, (_, part: unknown) => (typeof part === "string" ? shortPath(part) : part)) as Value;
}

/** An excerpt is a response's text but for these: its line breaks are signs, and its ends are cut. */
const bare = (text: string): string => text.replace(/[\s↵◌…\uFFFD]/g, "");

/** The head may have counted other files with the same groups and steps, so the text itself has to be found. */
function quotesOneOf(traces: readonly Trace[]): (visit: Visit) => boolean {
  const groups = group(traces, groupKeyOf);
  const texts = new Map<string, string>();
  return (visit) => {
    const key = groupKeyOf(visit);
    const responses = groups.get(key)?.map(({ response }) => response);
    if (!responses) return false;
    if (!texts.has(key)) texts.set(key, responses.map(bare).join("\n"));
    return texts.get(key)!.includes(bare(visit.text));
  };
}

function reportedInfo(info: MerciInfo, isHeld: (visit: Visit) => boolean): MerciInfo {
  const { model, head, policy, sampling, trainer, unscored, nearest } = info;
  return {
    ...only(info, Object.keys(merciInfoSchema.shape)),
    ...withoutPaths({ model, head, policy, sampling, tokenizer: info.tokenizer }),
    side: undefined,
    trainer: trainer && only(trainer, ["bonus", "shaped", "settings"]),
    unscored: unscored && withShortPaths(unscored, known([model?.name, head?.name, policy?.name])),
    nearest: nearest?.map((visit) => {
      const { start, end, count, text, group: name, step } = visit;
      return { start, end, count, ...(isHeld(visit) ? { text, group: name, step } : { text: "", group: "" }) };
    }),
  };
}

export function reportedTraces(traces: readonly Trace[]): Trace[] {
  const isHeld = quotesOneOf(traces);
  return traces.map((trace) => ({
    ...only(trace, SHOWN_FIELDS),
    ...Object.fromEntries(rewardComponents(trace)),
    ...only(
      trace,
      rewardPartsOf(trace).map(({ name }) => name),
    ),
    ...(trace.merci && { merci: reportedInfo(trace.merci, isHeld) }),
  }));
}
