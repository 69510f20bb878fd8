import { Command, CommanderError } from "commander";
import { UserError } from "../../common/errors";
import { worded, type Message } from "../../common/remedies";
import type { Progress } from "../../common/reporter";
import type { AgentRun } from "../../features/agents/reply";
import { editorLink } from "../../features/notes/link";
import { spotOf } from "../../features/notes/spot";
import type { SettingOverrides, Settings } from "../../method/settings";
import type { ImportOptions } from "../../rollouts/import";
import { readRules } from "../../runs/rules-file";
import { groupHolding } from "../../runs/run";
import type { Selection } from "../../runs/selection";
import type { SummaryRequest } from "../../runs/summaries";
import { layoutOf, withLayout, type LayoutFlags } from "../arguments";
import { withOpenRun, type OpenRun } from "../open-run";
import { selectingGroups } from "../selection-flags";
import { settingsOf, withSettings } from "../settings-flags";
import type { AllowedFolders } from "./folders";

type Flags = SettingOverrides & LayoutFlags & Selection;

/** Tools take the command line's flags, so that an agent can follow a message such as "pass --correct-at 1". */
function parseFlags(words: readonly string[], folders: AllowedFolders): Flags {
  const command = withSettings(selectingGroups(withLayout(new Command())))
    .helpOption(false)
    .exitOverride()
    .configureOutput({ writeErr() {} });
  command.options.find(({ long }) => long === "--rules")!.argParser((path) => readRules(folders.find(path)));
  try {
    return command.parse(words, { from: "user" }).opts<Flags>();
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    const known = command.options.map(({ flags }) => flags).join(", ");
    throw new UserError(
      `In flags: ${error.message.replace("error: ", "")}\nGive each word as an item. The flags are ${known}.`,
    );
  }
}

/** One call of a tool. It opens its runs afresh, as a command does, so it sees the steps that a trainer has just written. */
export class Call {
  readonly settings: Settings;
  readonly warnings = new Set<string>();
  private readonly flags: Flags;

  constructor(
    words: readonly string[],
    private readonly folders: AllowedFolders,
    private readonly linkScheme: string,
    readonly progress: (progress: Progress) => void,
  ) {
    this.flags = parseFlags(words, folders);
    this.settings = settingsOf(this.flags);
  }

  readonly warn = (message: Message): void => void this.warnings.add(worded(message, "terminal"));

  clear(): void {}

  open<Result>(
    name: string,
    summaries: SummaryRequest["summaries"],
    use: (open: OpenRun & AgentRun) => Promise<Result>,
    set?: ImportOptions["set"],
  ): Promise<Result> {
    const { folders, flags, settings } = this;
    const path = folders.find(name);
    const layout = { ...layoutOf(flags), set, mayRead: folders.mayRead };
    return withOpenRun([path], { layout, selection: flags, wanted: { summaries, settings } }, this, (open) => {
      const linkTo = (index: number): string => {
        const group = open.run.load(groupHolding(open.run, index)!);
        return editorLink(this.linkScheme, { runs: [path], ...spotOf(group, index) });
      };
      return use({ ...open, settings, linkTo, warn: this.warn });
    });
  }
}
