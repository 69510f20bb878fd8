import * as vscode from "vscode";
import { UserError } from "../../common/errors";
import { counted, excerpt } from "../../common/text";
import { rulesLike, withRule, type RuleIdea } from "../../features/trace/rules-like";
import type { TextSpan } from "../../method/noise/tags";
import { ACTIONS, findMatches, patternProblem, type Action } from "../../method/noise/user-rules";
import { isScored } from "../../runs/analysis";
import { asLabelText } from "../../common/escape";
import { charactersOf } from "../../features/trace/place";
import { askForChecked, pick, type Option } from "../pickers";
import type { PageSource, Shown } from "../trace/page-source";
import type { ViewSettings } from "../view-settings";

const ACTION_WORDS: Record<Action, [label: string, detail: string]> = {
  drop: [
    "Drop it as noise",
    "It adds nothing to the bonus, but its tokens can still be top tokens and crowd others out.",
  ],
  mask: [
    "Mask it",
    "It is left out, as a tool's output is: its tokens cannot be top tokens, and do not count towards the length.",
  ],
  spare: ["Spare it", "The noise filter never drops it, even if it looks like code or a loop."],
};

/** The page adds headings and stand-ins, so the selection is followed to the response through its tokens. */
function selectedIn({ document, selection }: vscode.TextEditor, { page, trace }: Shown): TextSpan | undefined {
  const [from, to] = [document.offsetAt(selection.start), document.offsetAt(selection.end)];
  const isSelected = ({ start, end }: TextSpan): boolean => from < to && start < to && from < end;
  const [first, last] = [page.tokens.findIndex(isSelected), page.tokens.findLastIndex(isSelected)];
  return first < 0 ? undefined : charactersOf(trace, { start: first, end: last + 1 });
}

async function askForPattern(start: string): Promise<RuleIdea> {
  const pattern = await askForChecked("A regular expression, in RE2's syntax", start, (text) => {
    const problem = patternProblem(text);
    return problem && asLabelText(`The pattern ${problem}.`);
  });
  return { name: excerpt(pattern, 30) || "white space", pattern, description: "" };
}

/** Makes a rule of the selection, and tries it as a what-if. */
export async function filterLikeThis(pages: PageSource, viewSettings: ViewSettings): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  const shown = editor && (await pages.shownIn(editor.document));
  const span = shown && isScored(shown.trace) && selectedIn(editor, shown);
  if (!span) throw new UserError("Select part of a scored response first, and a rule is made from it.");
  const responses = shown.group.traces.map(({ trace }) => trace.response);
  const ideas = rulesLike(shown.trace.trace.response, span);
  const options = ideas.map((idea): Option<RuleIdea> => {
    const matches = responses.flatMap((text) => findMatches(text, { ...idea, action: "drop" }));
    return {
      label: asLabelText(idea.description),
      description: `matches ${counted(matches.length, "time")} in this group`,
      ...(idea.pattern && { detail: asLabelText(excerpt(idea.pattern, 200)) }),
      choose: () => idea,
    };
  });
  const { name, tags, pattern } = await pick("Which text should the rule match?", "", [
    ...options,
    { label: "$(edit) A regular expression…", choose: () => askForPattern(ideas[0]?.pattern ?? "") },
  ]);
  const action = await pick(
    "What should happen to that text?",
    "It is tried as a what-if, until you save or reset it.",
    ACTIONS.map((one) => ({ label: ACTION_WORDS[one][0], detail: ACTION_WORDS[one][1], choose: () => one })),
  );
  const rule = { name, action, ...(tags ? { tags } : { pattern: pattern! }) };
  // One that is too slow fails here, once, and not in every view.
  for (const text of responses) findMatches(text, rule);
  viewSettings.attempt({ rules: withRule(viewSettings.inUse.settings.rules, rule) });
}
