import type { Reporter } from "../common/reporter";
import { ON_CPU, type Placement } from "../model/devices/options";

/** Where a job's head runs. It starts where the backbone is, and moves to the CPU if that device fails its check. */
export interface Site {
  placement: Placement;
  warn: Reporter["warn"];
}

export function siteOf({ placement = ON_CPU }: { placement?: Placement }, { warn }: Reporter): Site {
  return { placement, warn };
}
