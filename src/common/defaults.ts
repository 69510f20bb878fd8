/** Small enough to download in a minute and to run on any CPU, with a chat template and a context of 8,192. */
export const DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";
