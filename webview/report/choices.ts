import type { ReportData } from "../../src/features/export/report-data";
import { DEFAULT_DISPLAY, type Display } from "../../src/features/trace/display";
import type { SettingOverrides } from "../../src/method/settings";
import type { HeldRun } from "./beside";

interface Choices {
  trial: SettingOverrides;
  display: Display;
}

/** The what-if and the colouring are the reader's settings, so Back and a change of tab leave them as they are. */
const choices = new WeakMap<HeldRun, Choices>();

export const choicesFor = (run: HeldRun, { trial = {} }: ReportData): Choices =>
  choices.get(run) ?? { trial, display: DEFAULT_DISPLAY };

export const keepChoices = (run: HeldRun, chosen: Choices): void => void choices.set(run, chosen);
