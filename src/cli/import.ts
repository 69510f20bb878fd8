import type { Command } from "commander";
import { UserError } from "../common/errors";
import { SILENT } from "../common/reporter";
import type { MaskOptions } from "../jobs/masks";
import type { ContextOptions } from "../model/context";
import type { Selection } from "../runs/selection";
import { streamTraces } from "../rollouts/import";
import { anyNumber, contextOption, layoutOf, maskRulesOption, readingTraces, type LayoutFlags } from "./arguments";
import { selectingGroups } from "./selection-flags";
import { print, type Terminal } from "./terminal";

interface Flags extends LayoutFlags, Selection, ContextOptions, MaskOptions {
  tokenize?: string;
  afterStep?: number;
}

export function addImportCommand(program: Command, { warn }: Terminal): void {
  selectingGroups(
    readingTraces(program.command("import"))
      .description("print a rollout file's traces as JSON Lines")
      .option(
        "--tokenize <MODEL>",
        "print the traces in the order of their steps, each with this model's token ids and a mask",
      )
      .option("--after-step <N>", "only the steps after this one", anyNumber)
      .addOption(contextOption())
      .addOption(maskRulesOption()),
  ).action(async (inputs: string[], flags: Flags) => {
    const { tokenize: model, steps, groups, afterStep, context, rules } = flags;
    const layout = layoutOf(flags);
    if (model !== undefined) {
      // Loaded only here, since it brings the tokenizers with it.
      const { tokenize } = await import("../jobs/tokenize");
      for await (const record of tokenize(
        { inputs, layout, model, steps, groups, afterStep, context, rules },
        { ...SILENT, warn },
      ))
        await print(JSON.stringify(record));
      return;
    }
    if ((steps ?? groups ?? afterStep ?? context ?? rules) !== undefined) {
      throw new UserError(
        "import takes --steps, --groups, --after-step, --context and --rules only together with --tokenize.",
      );
    }
    for await (const { trace } of streamTraces(inputs, layout, warn)) await print(JSON.stringify(trace));
  });
}
