import { describe } from "vitest";
import { DEFAULT_MODEL } from "../../src/common/defaults";
import { openCheckpoint } from "../../src/model/checkpoint";
import { itCutsTextIntoTokens } from "../support/awkward-text";
import { recorder } from "../support/files";
import { canUseModel } from "../support/pretrained";
import { itMatchesTransformers } from "../support/reference";

for (const name of [DEFAULT_MODEL, "distilbert/distilgpt2"]) {
  describe.runIf(await canUseModel(name, `the comparison of ${name} with transformers`))(name, () => {
    itMatchesTransformers(name, name.split("/")[1]);
    itCutsTextIntoTokens(async () => (await openCheckpoint(name, recorder())).tokenizer);
  });
}
