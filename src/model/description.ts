import type { OpenedFile } from "../common/opened-file";
import type { Sizes } from "./architectures/structure";
import type { ChatTemplate } from "./chat-template";
import type { Tokenizer } from "./tokenizer";

/** What a transformers folder says about its model, apart from the weights. */
export interface ModelDescription {
  /** `name` is a hub name or an absolute path: either opens it again from anywhere. */
  identity: { name: string; fingerprint: string };
  sizes: Sizes;
  /** The most tokens that it is given at once: the config's figure, until `withContext` sets another. */
  context: number;
  /** Why that cannot be raised. */
  contextIsFixed?: string | undefined;
  tokenizer: Tokenizer;
  chatTemplate: ChatTemplate | null;
  stopIds: Set<number>;
  /** The files that its weights lie in. */
  files: OpenedFile[];
  /** Its other files: configs and the tokenizer. */
  settingsFiles: string[];
}
