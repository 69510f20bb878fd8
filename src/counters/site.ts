import type { Reporter } from "../common/reporter";
import type { Device, Placement } from "../model/devices/options";

/** Where a job's head runs. It starts where the backbone is, and moves to the CPU if that device fails its check. */
export interface Site {
  device: Device;
  warn: Reporter["warn"];
}

export function siteOf({ placement }: { placement?: Placement }, { warn }: Reporter): Site {
  return { device: placement?.device ?? "cpu", warn };
}
