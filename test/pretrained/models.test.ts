import { describe, expect, it } from "vitest";
import { DEFAULT_MODEL } from "../../src/common/defaults";
import { openCheckpoint } from "../../src/model/checkpoint";
import { IN_BYTES } from "../../src/model/devices/options";
import { objectionTo, probeOf } from "../../src/model/devices/probe";
import { Runner } from "../../src/model/forward/runner";
import { itCutsTextIntoTokens } from "../support/awkward-text";
import { recorder } from "../support/files";
import { canUseModel } from "../support/pretrained";
import { itMatchesTransformers } from "../support/reference";

for (const name of [DEFAULT_MODEL, "distilbert/distilgpt2"]) {
  describe.runIf(await canUseModel(name, `the comparison of ${name} with transformers`))(name, () => {
    itMatchesTransformers(name, name.split("/")[1]);
    it("passes the check of int8", async () => {
      const checkpoint = await openCheckpoint(name, recorder());
      expect(await objectionTo(Runner.layerByLayer(checkpoint, IN_BYTES), await probeOf(checkpoint, recorder()))).toBe(
        null,
      );
    });
    itCutsTextIntoTokens(async () => (await openCheckpoint(name, recorder())).tokenizer);
  });
}
