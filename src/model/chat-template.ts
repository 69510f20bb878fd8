import { Template } from "@huggingface/jinja";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf, UserError } from "../common/errors";
import { readJsonFile } from "../common/files";
import { readSpecialTokens } from "./tokenizer";

/** Messages to the text that the model sees before its answer. */
export type ChatTemplate = (messages: readonly { role: string; content: string }[]) => string;

function templateSource(folder: string): string | undefined {
  const [ownFile, configFile] = [join(folder, "chat_template.jinja"), join(folder, "tokenizer_config.json")];
  if (existsSync(ownFile)) return readFileSync(ownFile, "utf8");
  const entry = existsSync(configFile) ? readJsonFile(configFile)["chat_template"] : undefined;
  if (!Array.isArray(entry)) return typeof entry === "string" ? entry : undefined;
  return (entry as { name: string; template: string }[]).find(({ name }) => name === "default")?.template;
}

/** Null for a checkpoint that has no template. */
export function readChatTemplate(folder: string): ChatTemplate | null {
  const source = templateSource(folder);
  if (!source) return null;
  const specialTokens = readSpecialTokens(folder);
  // Parsed at first use: a template that we cannot parse must not stop traces that do not need it.
  let template: Template | undefined;
  return (messages) => {
    try {
      template ??= new Template(source);
      return template.render({ ...specialTokens, messages, add_generation_prompt: true });
    } catch (error) {
      throw new UserError(`the chat template fails on its messages (${messageOf(error)})`);
    }
  };
}
