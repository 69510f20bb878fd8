/** What a server takes beyond OpenAI's API. */
export interface Dialect {
  /**
   * Added to each request for an answer. They ask for its token ids, and switch off the top-k, min-p and penalties
   * that the server would take from its own or the model's defaults.
   */
  sampling: object;
  /** Whether it takes `stop_token_ids`, or only text to stop at. */
  stopsAtIds: boolean;
  /** The body for /tokenize. */
  tokenizing(text: string, special: boolean): object;
  /** Whether messages go through /apply-template, or straight to /tokenize. */
  templateApart: boolean;
  /** The error with which it gives up an answer whose bytes are not UTF-8. */
  brokenText?: RegExp;
}

const VLLM: Dialect = {
  sampling: {
    top_k: -1,
    min_p: 0,
    repetition_penalty: 1,
    presence_penalty: 0,
    frequency_penalty: 0,
    skip_special_tokens: false,
    return_token_ids: true,
  },
  stopsAtIds: true,
  tokenizing: (prompt, special) => ({ prompt, add_special_tokens: special }),
  templateApart: false,
};

const LLAMA_CPP: Dialect = {
  // Its own order puts temperature last. Only log-probabilities carry the ids.
  sampling: { samplers: ["temperature", "top_p"], logprobs: 1 },
  stopsAtIds: false,
  tokenizing: (content, special) => ({ content, add_special: special }),
  templateApart: true,
  brokenText: /^Failed to parse input|^The model produced output that does not match the expected/,
};

/** By the `owned_by` of a server's models. */
export const DIALECTS = new Map([
  ["vllm", VLLM],
  ["sglang", VLLM],
  ["llamacpp", LLAMA_CPP],
]);
