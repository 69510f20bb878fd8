import { Template } from "@huggingface/jinja";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf, UserError } from "../common/errors";
import { readJsonFile } from "../common/files";
import { readSpecialTokens } from "./tokenizer";

/** Messages to the text that the model sees before its answer. */
export type ChatTemplate = (
  messages: readonly { role: string; content: string }[],
  inputs?: Record<string, unknown>,
) => string;

function templateSource(folder: string, wanted: string): string | undefined {
  const [ownFile, configFile] = [join(folder, "chat_template.jinja"), join(folder, "tokenizer_config.json")];
  if (existsSync(ownFile)) return readFileSync(ownFile, "utf8");
  const entry = existsSync(configFile) ? readJsonFile(configFile)["chat_template"] : undefined;
  if (!Array.isArray(entry)) return typeof entry === "string" ? entry : undefined;
  return (entry as { name: string; template: string }[]).find(({ name }) => name === wanted)?.template;
}

/** Null for a checkpoint that has no template. */
export function readChatTemplate(folder: string): ChatTemplate | null {
  const source = templateSource(folder, "default");
  if (!source) return null;
  const specialTokens = readSpecialTokens(folder);
  // Parsed at first use: a template that we cannot parse must not stop traces that do not need it.
  const parsed: Partial<Record<"default" | "tool_use", Template>> = {};
  return (messages, inputs = {}) => {
    try {
      const name = inputs["tools"] ? "tool_use" : "default";
      const template = (parsed[name] ??= new Template(templateSource(folder, name) ?? source));
      return template.render({
        ...specialTokens,
        tools: null,
        documents: null,
        ...inputs,
        messages,
        add_generation_prompt: true,
      });
    } catch (error) {
      throw new UserError(`the chat template fails on its messages (${messageOf(error)})`);
    }
  };
}
