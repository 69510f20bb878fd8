import { basename } from "node:path";
import * as vscode from "vscode";
import { UserError } from "../../common/errors";
import { excerpt } from "../../common/text";
import { runName } from "../../runs/run";
import type { TraceAddress } from "../../features/trace/address";
import { asLabelText } from "../../common/escape";
import { pathsOf } from "../open-runs";
import type { InspectorPanel } from "../panels/inspector";
import { pick } from "../pickers";
import { columnBesideInspector } from "../tabs";
import type { WorkflowParts } from "./parts";

/** Opens a draft again, with its run and the Inspector. With `of`, only that trace's drafts are offered. */
export async function openSavedDraft(
  { drafts, runs, panel }: WorkflowParts & { panel: InspectorPanel },
  of?: TraceAddress,
): Promise<void> {
  const saved = drafts.saved(of);
  if (saved.length === 0)
    throw new UserError(
      "This workspace has no saved draft. Run “Merci Lens: Edit and Rescore” on a trace to make one.",
    );
  const options = saved.map((draft) => ({
    label: asLabelText(basename(draft.uri.fsPath)),
    description: asLabelText(
      `${draft.origin ? `${runName(pathsOf(draft.origin.run))}, ` : ""}saved ${draft.saved.toLocaleString()}`,
    ),
    detail: asLabelText(excerpt(draft.text, 200)),
    choose: () => draft,
  }));
  const { uri, origin } = of && saved.length === 1 ? saved[0]! : await pick("Open a saved draft", "", options);
  try {
    if (origin && !runs.keys.includes(origin.run)) await runs.open(origin.run);
  } finally {
    // The user's text is shown even where its run is gone.
    await vscode.window.showTextDocument(uri, { viewColumn: columnBesideInspector(), preview: false });
  }
  if (origin) panel.show();
}
