import * as vscode from "vscode";
import type { Reporter } from "../../common/reporter";
import { clusterCommand } from "../../jobs/cluster-command";
import type { ScoreRequest } from "../../jobs/protocol";
import type { Messages } from "../messages";
import { rulesPath } from "../settings";

const LONG_HOURS = 2;

/** Watches a scoring's progress, and offers the Python package's command once if it would take hours. */
export function offerOfCluster(request: ScoreRequest, messages: Messages): Reporter["progress"] {
  const { model } = request;
  let offered = false;
  async function offer(hours: number, command: string): Promise<void> {
    const message =
      `At this rate, scoring needs about ${Math.round(hours).toLocaleString("en")} more hours here. The merci_trainer Python package ` +
      "can do it on a GPU machine or a Ray cluster, and its result opens here. This job goes on until you cancel it.";
    if (!(await messages.offer(message, "Copy Its Command"))) return;
    await vscode.env.clipboard.writeText(command);
    messages.inform(
      "The command is copied. It needs the merci_trainer Python package and Merci Lens's command line. docs/training.md says how to install them.",
    );
  }
  return ({ secondsLeft = 0 }) => {
    if (offered || model === undefined || secondsLeft < LONG_HOURS * 3600) return;
    offered = true;
    messages.attempt(offer(secondsLeft / 3600, clusterCommand({ ...request, model }, rulesPath())));
  };
}
