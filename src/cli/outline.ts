import type { Command } from "commander";
import { traceOutline } from "../features/outline/outline";
import { outlineAsJson, outlineAsText } from "../features/outline/terminal-text";
import { OUTLINE_IS_AN_ESTIMATE } from "../features/outline/wording";
import { inRunOrder } from "../features/trace/terminal/explain-lines";
import type { SettingOverrides } from "../method/settings";
import { filtered } from "../runs/analysis";
import { groupTitle } from "../runs/labels";
import type { GroupOutline } from "../runs/run";
import type { Selection } from "../runs/selection";
import { layoutOf, readingTraces, type LayoutFlags } from "./arguments";
import { withOpenRun } from "./open-run";
import { selectingGroups } from "./selection-flags";
import { settingsOf, withSettings } from "./settings-flags";
import { print, type Terminal } from "./terminal";

interface Flags extends SettingOverrides, LayoutFlags, Selection {
  json?: boolean;
}

function outline(paths: string[], flags: Flags, terminal: Terminal): Promise<void> {
  const settings = settingsOf(flags);
  return withOpenRun(paths, { layout: layoutOf(flags), selection: flags }, terminal, async ({ run }) => {
    const textsOf = (group: GroupOutline): string[] =>
      run.load(group).traces.map((trace, place) => {
        const [index, own] = [trace.index + 1, traceOutline(filtered(trace, settings), settings)];
        if (flags.json) return JSON.stringify({ index, group: group.name, step: group.step, ...outlineAsJson(own) });
        return ["", `Index ${index}: trace ${place + 1} in ${groupTitle(group)}`, ...outlineAsText(own)].join("\n");
      });
    if (!flags.json) await print(`${OUTLINE_IS_AN_ESTIMATE} Each row starts with its position in the response.`);
    for (const text of inRunOrder(run, textsOf)) await print(text);
  });
}

export function addOutlineCommand(program: Command, terminal: Terminal): void {
  const command = readingTraces(program.command("outline"))
    .description("estimate where each response solves, checks, tries another way and answers; it needs no scores")
    .option("--json", "print a JSON line per trace, in the order of the run");
  withSettings(selectingGroups(command)).action((paths: string[], flags: Flags) => outline(paths, flags, terminal));
}
