import { worded } from "../../common/remedies";
import { describeDiagnosis, diagnose } from "../../model/devices/doctor";
import { forgetRefusals } from "../../model/devices/verdicts";
import { plainSheet } from "../../features/trace/trace-page";
import { deviceSettings } from "../settings";
import type { WorkflowParts } from "./parts";

export async function checkDevices({ jobs, sheets }: WorkflowParts): Promise<void> {
  const diagnosis = await jobs.withProgress((reporter, cancel) =>
    diagnose(reporter, undefined, deviceSettings(), cancel),
  );
  forgetRefusals();
  await sheets.show("Devices", plainSheet(worded(describeDiagnosis(diagnosis), "editor")));
}

export async function unloadModel({ jobs, messages }: WorkflowParts): Promise<void> {
  jobs.refuseIfBusy();
  messages.inform(
    (await jobs.engines.unload()) ? "The model is unloaded, and its memory is free." : "No model is loaded.",
  );
}
