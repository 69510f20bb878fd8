import { unwatchFile, watchFile, type Stats } from "node:fs";
import * as vscode from "vscode";

const POLL_MS = 1000;

/** The editor's own watcher misses changes just after a reload, and on network disks. */
export function watchByPolling(path: string, changed: () => void): vscode.Disposable {
  const onChange = (now: Stats, before: Stats): void => void (now.mtimeMs !== before.mtimeMs && changed());
  watchFile(path, { interval: POLL_MS, persistent: false }, onChange);
  return new vscode.Disposable(() => unwatchFile(path, onChange));
}
