import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, resolve } from "node:path";
import * as vscode from "vscode";
import { UserError } from "../common/errors";
import { remedy } from "../common/remedies";
import type { Limit } from "../common/limits";
import { NO_MODEL } from "../common/wording-only";
import { CAPACITY, type RecipeOptions } from "../counters/recipe";
import { SAMPLING_LIMITS, SQL_MATCHES, type SAMPLING_DEFAULTS, type SqlOptions } from "../jobs/sample-request";
import type { UserRule } from "../method/noise/user-rules";
import { resolveSettings, SETTING_NAMES, SettingError, type SettingOverrides, type Settings } from "../method/settings";
import { CONTEXT } from "../model/context";
import { DEVICE_CHOICES, GIGABYTES, GPU_NUMBER, PRECISION_CHOICES, type DeviceOptions } from "../model/devices/options";
import { readRules, writeRules } from "../runs/rules-file";
import type { ServerOptions } from "../model/servers/options";
import { asLabelText } from "../common/escape";

export const SECTION = "merciLens";

const DEFAULT_RULES_FILE = "merci-rules.json";

/** Undefined where it would lie in a workspace, and none is open. */
export function rulesPath(): string | undefined {
  const [path, folder] = [textOf("rulesFile") ?? DEFAULT_RULES_FILE, vscode.workspace.workspaceFolders?.[0]];
  return folder || isAbsolute(path) ? resolve(folder?.uri.fsPath ?? "", path) : undefined;
}

function savedRules(): UserRule[] {
  const path = rulesPath();
  return path && existsSync(path) ? readRules(path) : [];
}

const wrongSetting = (name: string, problem: string): UserError =>
  new UserError(["The setting ", remedy("option", name), ` ${problem}`]);

/** Throws rather than fall back on a default: numbers must not come from settings that the user did not choose. */
export function savedSettings(): { overrides: SettingOverrides; settings: Settings } {
  const configuration = vscode.workspace.getConfiguration(SECTION);
  const overrides = Object.fromEntries(SETTING_NAMES.map((name) => [name, configuration.get<unknown>(name)]));
  overrides["rules"] = savedRules();
  if (overrides["estimator"] === "auto") overrides["estimator"] = null;
  try {
    return { overrides, settings: resolveSettings(overrides) };
  } catch (error) {
    throw error instanceof SettingError ? wrongSetting(error.setting, error.problem) : error;
  }
}

export async function saveToWorkspace({ rules, ...changes }: SettingOverrides): Promise<void> {
  if (!vscode.workspace.workspaceFolders) throw new UserError("There is no workspace to save to. Open a folder first.");
  if (rules) await writeRules(rulesPath()!, rules, savedRules());
  const configuration = vscode.workspace.getConfiguration(SECTION);
  for (const [name, value] of Object.entries(changes)) {
    const { defaultValue, globalValue = defaultValue } = configuration.inspect(name)!;
    const wanted = value ?? defaultValue;
    // What the workspace need not say, it does not keep.
    const written = JSON.stringify(wanted) === JSON.stringify(globalValue) ? undefined : wanted;
    await configuration.update(name, written, vscode.ConfigurationTarget.Workspace);
  }
  const where = rules ? vscode.workspace.asRelativePath(rulesPath()!) : "the workspace's settings";
  vscode.window.setStatusBarMessage(asLabelText(`Saved to ${where}.`), 8000);
}

function oneOf<Choice extends string>(name: string, choices: readonly Choice[]): Choice {
  const value = vscode.workspace.getConfiguration(SECTION).get<Choice>(name)!;
  if (choices.includes(value)) return value;
  throw wrongSetting(name, `must be one of ${choices.join(", ")}, not ${JSON.stringify(value)}.`);
}

function numberOf(name: string, [accepts, expected]: Limit): number {
  const value = vscode.workspace.getConfiguration(SECTION).get<unknown>(name);
  if (typeof value === "number" && accepts(value)) return value;
  throw wrongSetting(name, `must be ${expected}, not ${JSON.stringify(value)}.`);
}

function textOf(name: string): string | undefined {
  return String(vscode.workspace.getConfiguration(SECTION).get<string>(name) ?? "").trim() || undefined;
}

function contextSetting(): number | undefined {
  const [accepts, expected] = CONTEXT;
  return numberOf("context", [(value) => value === 0 || accepts(value), `0, or ${expected}`]) || undefined;
}

function numberIfSet(name: string, limit: Limit): number | undefined {
  return vscode.workspace.getConfiguration(SECTION).get(name) == null ? undefined : numberOf(name, limit);
}

/** The manifest gives `cudaLibraries` the machine's scope, so no workspace can name code to load. */
export function deviceSettings(): DeviceOptions {
  return {
    context: contextSetting(),
    device: oneOf("device", DEVICE_CHOICES),
    precision: oneOf("precision", PRECISION_CHOICES),
    memory: numberIfSet("memory", GIGABYTES),
    gpu: numberIfSet("gpu", GPU_NUMBER),
    cudaLibraries: textOf("cudaLibraries")?.replace(/(?<=^|:)~(?=\/)/g, homedir()),
  };
}

export function minutesToKeepModel(): number {
  return numberOf("keepModelMinutes", [(value) => value >= 0, "a number, 0 or more"]);
}

/** For a new head. The setting is of stored hidden states, and a count of wording has room for more. */
export function countSettings(model: string | undefined): RecipeOptions {
  return model === NO_MODEL ? {} : { capacity: numberOf("capacity", CAPACITY) };
}

export const SERVER_USES = ["sampling", "states"] as const;
export type ServerUse = (typeof SERVER_USES)[number];

/** The manifest gives these the machine's scope, so no workspace can set them. */
export function serverSettings(use: ServerUse): ServerOptions {
  const server = textOf(`server.${use}`);
  return { server, servedModel: server && use === "states" ? textOf("server.statesModel") : undefined };
}

export function sqlSettings(): SqlOptions {
  const databases = textOf("sql.databases");
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath ?? "";
  return { databases: databases && resolve(folder, databases), sqlMatch: oneOf("sql.match", SQL_MATCHES) };
}

export function samplingSettings(): typeof SAMPLING_DEFAULTS & SqlOptions {
  const entries = Object.entries(SAMPLING_LIMITS).map(([name, limit]) => [name, numberOf(`sampling.${name}`, limit)]);
  return { ...(Object.fromEntries(entries) as typeof SAMPLING_DEFAULTS), ...sqlSettings() };
}

/** The run that this workspace asks to have opened, if any. */
export function startupRun(): string | undefined {
  const path = vscode.workspace.getConfiguration(SECTION).get<string>("openOnStartup");
  const folder = vscode.workspace.workspaceFolders?.[0];
  return path && folder ? vscode.Uri.joinPath(folder.uri, path).fsPath : undefined;
}

/** With no name, it lists all of our settings. */
export function openSettings(name = ""): Thenable<unknown> {
  return vscode.commands.executeCommand("workbench.action.openSettings", `${SECTION}.${name}`);
}
