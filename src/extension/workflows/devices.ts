import { installCuda } from "../../model/devices/cuda";
import { describeDiagnosis, diagnose } from "../../model/devices/doctor";
import { inEditorTerms } from "../../views/editor-advice";
import { plainSheet } from "../../views/trace-page";
import type { Tools } from "./tools";

export async function checkDevices({ jobs, sheets }: Tools): Promise<void> {
  const diagnosis = await jobs.withProgress((reporter) => diagnose(reporter));
  await sheets.show("Devices", plainSheet(inEditorTerms(describeDiagnosis(diagnosis))));
}

export async function addCuda({ jobs, messages }: Tools): Promise<void> {
  messages.inform(await jobs.withProgress((reporter, cancel) => installCuda(reporter, { cancel })));
}
