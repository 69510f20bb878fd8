import { existsSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import * as vscode from "vscode";
import { UserError } from "../../common/errors";
import { excerpt } from "../../common/text";
import type { TextSpan } from "../../method/noise/tags";
import { editorLink, linkIn, type Link } from "../../features/notes/link";
import { groupAt, spotOf, traceAt, type Spot } from "../../features/notes/spot";
import { groupTitle } from "../../runs/labels";
import type { Subject } from "../../features/trace/subject";
import type { Navigator } from "../navigator";
import { pathsOf, runKeyOf, type OpenRuns } from "../open-runs";
import { askForValue } from "../pickers";

interface Parts {
  runs: OpenRuns;
  navigator: Navigator;
}

/** Paths are relative to the workspace where they can be, so that a link works in a colleague's checkout too. */
export function linkTo(run: string, spot: Spot): string {
  const runs = pathsOf(run).map((path) => vscode.workspace.asRelativePath(path, false));
  return editorLink(vscode.env.uriScheme, { runs, ...spot });
}

export async function copyLink({ address, runGroup }: Subject, span?: TextSpan): Promise<void> {
  await vscode.env.clipboard.writeText(linkTo(address.run, spotOf(runGroup, address.trace, span)));
  vscode.window.setStatusBarMessage(`Copied a link to ${span ? "the selected text" : "this trace"}.`, 4000);
}

function runNamedIn({ runs }: Link): string | undefined {
  const folders = vscode.workspace.workspaceFolders ?? [];
  const paths = runs.map((path) =>
    (isAbsolute(path) ? [path] : folders.map(({ uri }) => resolve(uri.fsPath, path))).find(existsSync),
  );
  return paths.length > 0 && paths.every((path) => path !== undefined) ? runKeyOf(paths) : undefined;
}

async function traceIn(runs: OpenRuns, run: string, link: Link): Promise<number | undefined> {
  const reader = await (runs.keys.includes(run) ? runs.get(run) : runs.open(run));
  await reader.until((outline) => !outline.isBeingRead || (groupAt(link, outline)?.members.length ?? 0) >= link.trace);
  const group = groupAt(link, reader.outline);
  return group && traceAt(link, await reader.load(group));
}

/** Where the link's own files are not on this machine, the trace is looked for in the open runs. */
async function follow({ runs, navigator }: Parts, link: Link): Promise<void> {
  const named = runNamedIn(link);
  for (const run of named ? [named] : runs.keys) {
    const trace = await traceIn(runs, run, link);
    if (trace === undefined) continue;
    await navigator.showSidebar();
    return navigator.openTrace({ run, trace }, link.span && { characters: link.span });
  }
  const title = `trace ${link.trace} of ${groupTitle({ name: link.group, step: link.step ?? null })}`;
  const files = excerpt(link.runs.join(", "), 200);
  throw new UserError(
    named
      ? `The link is to ${title}, but ${files} does not have that trace. It may have been written again since.`
      : `The link is to ${title}${files && ` in ${files}, which was not found here`}. No open run has that trace. Open the run, and then the link.`,
  );
}

export function openUri(parts: Parts, { query }: vscode.Uri): Promise<void> {
  const link = linkIn(query);
  if (!link) return Promise.reject(new UserError("This link names no trace. It may have been cut short."));
  return follow(parts, link);
}

/** For an editor in a browser, which links do not reach, and for the address of a report. */
export async function openPastedLink(parts: Parts): Promise<void> {
  const read = (text: string): Link | undefined => {
    const [address, fragment] = text.trim().split("#") as [string, string?];
    if (fragment === undefined && !/^\w[\w+.-]*:/.test(address)) return undefined;
    return linkIn(fragment ?? vscode.Uri.parse(address).query) ?? undefined;
  };
  await follow(parts, await askForValue("Open a link", "a link from Copy Link, or the address of a report", read));
}
