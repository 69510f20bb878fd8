import { FIELD_NAMES, type FieldName, type Fields } from "../fields/fields";
import type { JsonObject } from "../containers/json";
import type { ReadRecord } from "../containers/record";
import { holdsEpisode } from "../chat/episodes";
import { episodeShaper, isPlainTranscript } from "./episode-format";
import {
  fromBatch,
  fromChatIn,
  fromJoined,
  fromNemoRl,
  fromResponsesApi,
  fromInspect,
  fromLmEval,
  questionForPrompt,
  refineSlime,
  refineVerl,
  strippedPrompt,
  type Note,
} from "./quirks";
import { queueVerlRow } from "./verl-rows";

export interface Format {
  name: string;
  /**
   * Where each field is found; of a list, the first path whose opening key the record has. A record is of this format
   * when it has text at `response`, and the `signs`.
   */
  paths: Partial<Record<FieldName, string | string[]>> & { response: string };
  /** For each list, one of its keys must be in the record. */
  signs?: string[][];
  /** What the record must pass as well, unless the user named the format. */
  accepts?: ((record: JsonObject) => boolean) | undefined;
  /** Its records hold whole conversations, and the first few are studied to see where the policy's turns start. */
  hasTurns?: true;
  /** Keys that are not carried along: they repeat what fields hold, or are a tool's own bookkeeping. */
  omit?: string[];
  /** Its signs are common, so it is not chosen where another field may as well be the response. */
  isLoose?: true;
  /** Rows with one id are one group, even where each holds a list of responses. */
  idsSpanRows?: true;
  /** Its reward is a grader's verdict: 1 is right and 0 is wrong. */
  isGraded?: true;
  /** It has a column for each reward function, and no total. */
  hasRewardColumns?: true;
  /** Its step is only in the file's name. */
  hasStepInName?: true;
  /** Every row is written again for each value of this key. */
  repeatsFor?: string;
  /** Where not every row is a trace: queues a row, drops it, or puts it in the last one's place and then gives true. */
  enqueue?: (queue: ReadRecord[], row: ReadRecord) => boolean;
  /** These mend what paths cannot express: one before they are followed, and one after. */
  reshape?: (record: JsonObject, note: Note, wholeEpisode: boolean) => JsonObject;
  refine?: (fields: Fields, record: JsonObject) => Fields;
}

/** Keys of these names ride along as they stand. */
const NOT_NATIVE: FieldName[] = ["question", "system", "reasoning", "finish_reason"];

export const NATIVE_FORMAT: Format = {
  name: "merci",
  paths: {
    ...Object.fromEntries(FIELD_NAMES.filter((name) => !NOT_NATIVE.includes(name)).map((name) => [name, name])),
    response: "response",
  },
  refine: questionForPrompt,
};

/** Tried in this order. */
export const FORMATS: readonly Format[] = [
  NATIVE_FORMAT,
  {
    name: "verl",
    // Instruction data sets have `input` and `output` too, but their outputs are references, not rollouts.
    signs: [["input"], ["score", "step", "gts"]],
    paths: {
      question: "input",
      response: "output",
      answer: "gts",
      // In a validation dump, the reward function's own score, from before any penalty, overwrites `score`.
      reward: ["reward", "score"],
      step: "step",
      correct: "acc",
      group: "uid",
    },
    enqueue: queueVerlRow,
    refine: refineVerl,
  },
  {
    name: "qwen-math",
    signs: [["question"]],
    paths: {
      group: "idx",
      question: "question",
      system: "system",
      response: "code[]",
      answer: "gt",
      reward: "score[]",
      correct: "score[]",
    },
  },
  {
    name: "gsm8k-solutions",
    signs: [["question"]],
    paths: { question: "question", response: "*.solution", reward: "*.is_correct", correct: "*.is_correct" },
  },
  {
    name: "trl",
    // As with verl: a prompt and a completion alone are a data set.
    signs: [["prompt"], ["step", "advantage", "advantages", "reward"]],
    paths: {
      step: "step",
      group: "group",
      prompt: "prompt",
      response: "completion",
      reward: "reward",
      advantage: ["advantage", "advantages"],
      answer: "answer",
      correct: "correct",
    },
    hasRewardColumns: true,
    refine: strippedPrompt,
  },
  {
    name: "verl-generation",
    signs: [["prompt", "question", "problem"]],
    paths: {
      step: "step",
      prompt: ["prompt", "question", "problem"],
      response: "responses[]",
      answer: ["reward_model.ground_truth", "answer"],
      reward: ["rewards[]", "scores[]"],
      advantage: "advantages[]",
      finish_reason: "finish_reasons[]",
    },
    isLoose: true,
    refine: strippedPrompt,
  },
  {
    name: "open-r1",
    paths: {
      prompt: ["prompt", "problem", "question"],
      response: "generations[]",
      answer: "answer",
      reward: ["rewards[]", "correctness_math_verify[]"],
      correct: "correctness_math_verify[]",
      finish_reason: "finish_reasons[]",
    },
    // These end with one of the generations.
    omit: ["messages"],
    isLoose: true,
    refine: strippedPrompt,
  },
  {
    name: "reasoning-gym",
    paths: {
      question: "question",
      response: "completions[].full_model_response",
      answer: "expected_answer",
      reward: "completions[].score",
    },
    // The table would show these as parts of each trace's reward.
    omit: ["best_score", "mean_score"],
    isGraded: true,
  },
  {
    name: "token-economy",
    signs: [["prompt"], ["thinking"]],
    paths: {
      group: "prompt_id",
      question: "prompt",
      response: "output[]",
      reasoning: "thinking[]",
      finish_reason: "finish_reason[]",
    },
  },
  {
    name: "lm-eval",
    signs: [["doc_id"], ["resps"]],
    paths: { group: "doc_id", prompt: "prompt", response: "resps[]", answer: "target", reward: "metrics" },
    omit: ["arguments"],
    idsSpanRows: true,
    isGraded: true,
    repeatsFor: "filter",
    reshape: fromLmEval,
  },
  {
    name: "inspect",
    signs: [["id"], ["epoch"], ["messages"], ["output"]],
    paths: {
      group: "id",
      messages: "messages",
      response: "output.choices[0]",
      answer: "target",
      reward: "scores",
      finish_reason: "output.choices[0].stop_reason",
    },
    omit: ["input", "output"],
    isGraded: true,
    reshape: fromInspect,
  },
  {
    name: "openai-batch",
    signs: [["custom_id"], ["response", "error"]],
    paths: {
      group: "custom_id",
      response: "response.body.choices[]",
      finish_reason: "response.body.choices[].finish_reason",
    },
    idsSpanRows: true,
    reshape: fromBatch,
  },
  {
    name: "evalscope",
    signs: [["messages"], ["sample_score"]],
    paths: { messages: "messages", response: "last_turn", answer: "target", reward: "sample_score.score.value" },
    isGraded: true,
    reshape: fromChatIn("messages"),
  },
  {
    name: "sharegpt",
    signs: [["conversations"]],
    paths: { ...NATIVE_FORMAT.paths, response: "last_turn" },
    accepts: isPlainTranscript,
    hasTurns: true,
    reshape: fromChatIn("conversations"),
  },
  {
    name: "tau-bench",
    signs: [["task_id"]],
    paths: { group: "task_id", response: "traj", reward: "reward" },
    isGraded: true,
  },
  {
    name: "nemo-gym",
    signs: [["responses_create_params"]],
    paths: { messages: "messages", response: "response.output", reward: "reward", answer: "expected_answer" },
    omit: ["responses_create_params", "response"],
    reshape: fromResponsesApi,
  },
  {
    name: "nemo-rl",
    signs: [["content"], ["token_loss_mask"]],
    paths: NATIVE_FORMAT.paths,
    hasStepInName: true,
    reshape: fromNemoRl,
  },
  {
    name: "nemo-skills",
    signs: [["problem", "question"], ["expected_answer"]],
    paths: {
      question: ["problem", "question"],
      response: "generation",
      reasoning: "reasoning_content",
      answer: "expected_answer",
      reward: ["symbolic_correct", "is_correct"],
      finish_reason: "finish_reason",
    },
    isGraded: true,
  },
  {
    name: "skyrl",
    signs: [["input_prompt"]],
    paths: {
      prompt: "input_prompt",
      response: "output_response",
      reward: "score",
      answer: "env_extras.reward_spec.ground_truth",
      finish_reason: "stop_reason",
    },
    refine: strippedPrompt,
  },
  {
    name: "open-instruct",
    signs: [["prompt_tokens"], ["response_tokens"]],
    paths: {
      ...{ step: "step", group: "prompt_idx", response: "response", reward: "reward", advantage: "advantage" },
      ...{ prompt_ids: "prompt_tokens", response_ids: "response_tokens" },
      ...{ answer: "ground_truth[0]", finish_reason: "finish_reason" },
    },
  },
  {
    name: "flashrag",
    signs: [["question"], ["golden_answers"]],
    paths: {
      question: "question",
      response: "output.final_response",
      answer: "golden_answers[0]",
      reward: "output.metric_score",
    },
    isGraded: true,
  },
  {
    name: "livecodebench",
    signs: [["question_content"]],
    paths: { group: "question_id", question: "question_content", response: "output_list[]", reward: "graded_list[]" },
    omit: ["pass@1"],
    isGraded: true,
  },
  {
    name: "joined",
    signs: [["text"], ["score", "scores", "reward"]],
    paths: { step: "step", response: "text", reward: ["score", "scores", "reward"] },
    reshape: fromJoined,
  },
  {
    name: "chat",
    signs: [["messages"]],
    paths: { ...NATIVE_FORMAT.paths, response: "last_turn" },
    isLoose: true,
    accepts: isPlainTranscript,
    hasTurns: true,
    reshape: fromChatIn("messages"),
  },
  {
    name: "episode",
    paths: { ...NATIVE_FORMAT.paths, response: "last_turn" },
    accepts: holdsEpisode,
    hasTurns: true,
    reshape: episodeShaper(true),
  },
  {
    // Our own format takes such a record first, unless it comes from a PyTorch file.
    name: "slime",
    paths: {
      step: "step",
      group: "group_index",
      prompt: "prompt",
      response: "response",
      answer: "label",
      reward: "reward",
      finish_reason: "status",
      response_mask: "loss_mask",
    },
    refine: refineSlime,
  },
  { name: "text", paths: { response: "response" } },
];
