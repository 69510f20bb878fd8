import { groups } from "d3-array";
import { excerpt } from "../../common/text";
import { messagesIn } from "../chat/messages";
import { hasTemplate, splitJoined } from "../chat/prompt-boundary";
import { ownText, responseText } from "../chat/turns";
import { structureIn } from "../containers/cells";
import { isList, type JsonObject } from "../containers/json";
import { promptTextOf, type Trace } from "../trace";
import { columnsBeside, distinctIn, holds, isProse, listsIn, type Column } from "./columns";
import { lastName, leavesOf, type Leaf } from "./leaves";
import { ASKED, BY_ANOTHER, exactly, isReference, isResponseName, SETTINGS, STEPS, words } from "./names";
import { scalar } from "./numbers";
import { plainLeaf, type PlainField } from "./plain-fields";
import { tryPaths, type Paths } from "./trial";

// A wrong reading looks as plausible as a right one. So a field's name and its values must both say what it is, and any
// sign of another reading leaves the choice to the user.

/** `doubt` is a sentence. `responses` are the paths that may hold them, for the user to choose among. */
export type Reading = { fields: Paths; first: Trace } | { doubt: string; responses: string[] };

class Doubt extends Error {
  constructor(
    sentence: string,
    readonly responses: readonly Leaf[] = [],
  ) {
    super(sentence);
  }
}

const UNCLEAR = "It is not clear which field holds the responses.";
const quoted = ({ path }: Leaf): string => `"${excerpt(path, 60)}"`;

const SAMPLES = exactly("(?:\\w+_)?(?:sample|attempt|try|tries|choice|candidate)");
const PLAIN_TEXT = exactly("text|content|message|raw|raw_text");
const REASONING = exactly("(?:model_|raw_)?(?:reasoning|thinking|thought|cot)(?:_content|_text|_trace|_process)?");
/** A data set's own solutions have these names too. */
const MAY_BE_GIVEN = /^(?:output|completion|reply)(?:_text)?$/;
/** These often hold only the answer that a grader took from the response. */
const MAY_BE_EXTRACTED = words("pred|predict|prediction|predicted|answer");
const OF_SAMPLING = words("model|generator|checkpoint|finish_reason|stop_reason|logprob|temperature|usage|epoch|step");
const OF_ONE_STEP = /^(?:role|speaker|obs|observation|next_obs|action|done|turn|turn_(?:id|idx|index|number))$/;
const NO_PROMPT = /(?:^|_)(?:id|idx|index|name|type|title|hash|path|file|category|source|level|tag|key|url|version)s?$/;

/** The names that lead to the innermost lists on a path: `a.b[].c` gives b. */
const listNames = ({ path, names }: Leaf): string[] => names.filter((_, at) => path.split(".")[at]?.includes("[]"));

const isTheirs = ({ names }: Leaf): boolean =>
  isReference(names) || names.some((name) => BY_ANOTHER.test(name) || SETTINGS.test(name));

function mayBeResponse(leaf: Leaf): boolean {
  const [name, parent = ""] = [lastName(leaf), leaf.names.at(-2)];
  if (responseText(leaf.value) === undefined || isTheirs(leaf)) return false;
  if (listNames(leaf).some((list) => STEPS.test(list))) return false;
  if (typeof leaf.value !== "string" && !isList(leaf.value)) return !ASKED.test(name);
  const isInSample = PLAIN_TEXT.test(name) && (isResponseName(parent) || SAMPLES.test(parent));
  return isResponseName(name) || isInSample || (SAMPLES.test(name) && name !== "choices" && listsIn(leaf) > 0);
}

function mayBePrompt(column: Column): boolean {
  const isUsers = /^(?:user|human)(?:_|$)/.test(lastName(column));
  if ((isTheirs(column) && !isUsers) || NO_PROMPT.test(lastName(column)) || !isProse(column)) return false;
  return !isResponseName(lastName(column)) && !REASONING.test(lastName(column)) && !/system/.test(lastName(column));
}

const isNamedPrompt = (leaf: Leaf): boolean =>
  ASKED.test(lastName(leaf)) ||
  messagesIn(leaf.value) !== undefined ||
  (PLAIN_TEXT.test(lastName(leaf)) && ASKED.test(leaf.names.at(-2) ?? ""));

function looksWritten([response, ...others]: Column[]): boolean {
  if (!response || !isProse(response)) return false;
  const isData = (text: string): boolean => text.startsWith("[") && isList(structureIn(text));
  const repeatsPrompt = others.some((other) => mayBePrompt(other) && isNamedPrompt(other) && holds(response, other));
  const isShort = MAY_BE_EXTRACTED.test(lastName(response)) && response.meanLength < 40;
  return !isShort && !repeatsPrompt && !response.texts.every(isData);
}

/** The responses' column, and then those beside it. */
function findResponse(records: readonly JsonObject[], leaves: readonly Leaf[]): [Column, ...Column[]] {
  const named = leaves
    .filter(mayBeResponse)
    .map((leaf) => columnsBeside(records, leaf, leaves))
    .filter(looksWritten) as [Column, ...Column[]][];
  // Of a response and the answer in it, or of two copies, one is enough.
  const longestFirst = named.toSorted(([a], [b]) => b.meanLength - a.meanLength || listsIn(b) - listsIn(a));
  const whole = longestFirst.filter(([one], at) => !longestFirst.slice(0, at).some(([other]) => holds(other, one)));
  if (whole.length > 1) {
    throw new Doubt(
      UNCLEAR,
      whole.map(([response]) => response),
    );
  }
  const joined = leaves.filter((leaf) => typeof leaf.value === "string" && splitJoined(leaf.value)?.response.trim());
  if (!whole[0] && (joined.length !== 1 || isTheirs(joined[0]!) || listsIn(joined[0]!) > 0)) {
    const withReplies = leaves.filter((leaf) => isList(leaf.value) && responseText(leaf.value) && !isTheirs(leaf));
    throw new Doubt(UNCLEAR, withReplies);
  }
  return whole[0] ?? (columnsBeside(records, joined[0]!, leaves) as [Column]);
}

/** What varies, and holds the other parts of the prompt that do. With no name to go by, it must be the only other text. */
function findPrompt(response: Column, others: readonly Column[]): Column | undefined {
  const texts = others.filter((column) => mayBePrompt(column) && !holds(response, column));
  const named = texts.filter(isNamedPrompt);
  if (named.length === 0) {
    const [only] = texts;
    const isOutside = only && (listsIn(only) < listsIn(response) || PLAIN_TEXT.test(lastName(only)));
    return texts.length === 1 && isOutside && (distinctIn(only.texts) > 1 || listsIn(response) > 0) ? only : undefined;
  }
  const varying = named.filter((column) => distinctIn(column.texts) > 1);
  const parts = varying.length > 0 ? varying : named;
  const prompt = parts.find((whole) => parts.every((part) => holds(whole, part)));
  if (!prompt) {
    throw new Doubt(`It is not clear whether the prompts are in ${parts.map(quoted).join(" or in ")}.`, [response]);
  }
  if (listsIn(prompt) > 0 && listsIn(prompt) === listsIn(response) && varying.length > 0) {
    throw new Doubt(`It is not clear which of the responses in ${quoted(response)} form a group.`, [response]);
  }
  return prompt;
}

function promptField(prompt: Column): string {
  const isExact = typeof prompt.value === "string" && hasTemplate(prompt.value);
  if (isExact || prompt.names.join() === "prompt") return "prompt";
  return typeof prompt.value === "string" ? "question" : "messages";
}

function findReasoning(response: Column, others: readonly Column[]): Column | undefined {
  const parentOf = ({ names }: Leaf): string => names.slice(0, -1).join();
  const isJudged = others.some(({ names }) => names.some((name) => /judge|grader|verdict|rating/.test(name)));
  const found = others.filter(
    (column) =>
      REASONING.test(lastName(column)) &&
      !(isJudged && lastName(column) === "reasoning") &&
      parentOf(column) === parentOf(response) &&
      listsIn(column) === listsIn(response) &&
      isProse(column),
  );
  return found.length === 1 && !holds(response, found[0]!) ? found[0] : undefined;
}

/** Beside a list of responses, a single reward would be the whole group's. */
function findPlain(field: PlainField, response: Column, others: readonly Column[]): Column | undefined {
  const isOwn = (column: Column): boolean =>
    listsIn(column) === listsIn(response) && (!column.values.some(isList) || /reward/.test(lastName(column)));
  const depthOf = ({ names }: Leaf): number => {
    const parted = names.slice(0, -1).findIndex((name, at) => name !== response.names[at]);
    return parted < 0 ? 1 : names.length - parted;
  };
  const placed = field === "reward" || field === "advantage" ? others.filter(isOwn) : others;
  // One spoilt value must not hide a column of numbers.
  const withNumber = (column: Column): Column => ({
    ...column,
    value: column.values.find((value) => typeof scalar(value) === "number") ?? column.value,
  });
  return plainLeaf(field, placed.map(withNumber), depthOf);
}

/** An id makes the groups where the prompts cannot: there are none, or they do not tell the tasks apart. */
function needsGroup(ids: Column, response: Column, prompt: Column | undefined): boolean {
  if (!prompt) return true;
  const [count, prompts] = [distinctIn(ids.values), distinctIn(prompt.texts)];
  const repeats = count > 1 && count < ids.values.length;
  return listsIn(response) === 0 && repeats && (prompts === 1 || prompts === ids.values.length);
}

function checkRollouts(traces: readonly Trace[], response: Column, others: readonly Column[]): void {
  const written = (trace: Trace): string => ownText({ text: trace.response, turns: trace.merci?.turns });
  const asked = groups(traces, promptTextOf).filter(([prompt]) => prompt !== "");
  const repeated = asked.filter(([, same]) => same.length > 1);
  // A reference is the same in every row of a prompt. A model's answers are not.
  if (repeated.length > 0 && repeated.every(([, same]) => distinctIn(same.map(written)) === 1))
    throw new Doubt(UNCLEAR);
  if (asked.length > 0 && traces.every((trace) => trace.response.includes(promptTextOf(trace))))
    throw new Doubt(UNCLEAR);
  if (repeated.some(([, same]) => distinctIn(same.map(({ answer }) => answer)) > 1)) {
    throw new Doubt("It is not clear which field holds the expected answers: those of one prompt differ.", [response]);
  }
  const isSampled =
    repeated.length > 0 ||
    traces.some(({ reward }) => reward !== undefined) ||
    others.some(({ names }) => names.some((name) => OF_SAMPLING.test(name)));
  if (asked.length > 0 && !isSampled && response.names.length === 1 && MAY_BE_GIVEN.test(lastName(response))) {
    throw new Doubt(`${UNCLEAR} ${quoted(response)} may be a data set's own solutions.`, [response]);
  }
}

function findFields(records: readonly JsonObject[]): { fields: Paths; first: Trace } {
  const leaves = leavesOf(records);
  if (records.every((record) => messagesIn([record]))) {
    throw new Doubt(`${UNCLEAR} Each record is one turn: to read them as an episode, list them under one key.`);
  }
  const [response, ...others] = findResponse(records, leaves);
  const isBeside = ({ names }: Leaf): boolean => names.slice(0, -1).join() === response.names.slice(0, -1).join();
  if (others.some((column) => isBeside(column) && OF_ONE_STEP.test(lastName(column)))) {
    throw new Doubt(`${UNCLEAR} ${quoted(response)} may hold single turns of longer episodes.`, [response]);
  }
  const bringsPrompt = response.values.every((value) => typeof value === "string" && splitJoined(value));
  const prompt = bringsPrompt ? undefined : findPrompt(response, others);
  const reasoning = findReasoning(response, others);
  const longer = others.find(
    (column) =>
      mayBePrompt(column) &&
      !isNamedPrompt(column) &&
      listsIn(column) === listsIn(response) &&
      column.meanLength > response.meanLength &&
      distinctIn(column.texts) > (prompt ? distinctIn(prompt.texts) : 1) - Number(holds(column, response)) &&
      !(prompt && holds(column, prompt)),
  );
  if (longer) throw new Doubt(UNCLEAR, [response, longer]);

  const ids = findPlain("group", response, others);
  const isOfTask = (column: Column): boolean => distinctIn(column.texts) === distinctIn(ids?.values ?? []);
  const isPromptMissed =
    leaves.some((leaf) => isNamedPrompt(leaf) && /\s/.test(JSON.stringify(leaf.value))) ||
    others.some((column) => mayBePrompt(column) && column.meanLength > 30 && isOfTask(column));
  if (!prompt && !bringsPrompt && (!ids || isPromptMissed)) {
    throw new Doubt(
      `${quoted(response)} looks like the responses, but no prompts were found for them, so it is not clear which form a group.`,
      [response],
    );
  }
  const found = {
    response,
    reasoning,
    ...(prompt && { [promptField(prompt)]: prompt }),
    group: ids && !bringsPrompt && needsGroup(ids, response, prompt) ? ids : undefined,
    ...Object.fromEntries(
      (["reward", "advantage", "answer", "step"] as const).map((field) => [field, findPlain(field, response, others)]),
    ),
  };
  const fields = Object.fromEntries(Object.entries(found).flatMap(([field, one]) => (one ? [[field, one.path]] : [])));
  const tried = tryPaths(records, fields);
  if ("problem" in tried) throw new Doubt(UNCLEAR, [response]);
  const hasSharedReward = listsIn(response) > 0 && !fields["reward"] && tried.traces[0]!.reward !== undefined;
  if (hasSharedReward && response.values.length > records.length) {
    throw new Doubt(`It is not clear which response in ${quoted(response)} each reward belongs to.`, [response]);
  }
  checkRollouts(tried.traces, response, others);
  return { fields, first: tried.traces[0]! };
}

/** How to read records that fit no format, or why we cannot tell. */
export function sureReading(records: readonly JsonObject[]): Reading {
  try {
    return findFields(records);
  } catch (error) {
    if (!(error instanceof Doubt)) throw error;
    return { doubt: error.message, responses: error.responses.map(({ path }) => path) };
  }
}
