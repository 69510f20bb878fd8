import type { Command } from "commander";
import { onDevice } from "./devices";

/** The flags of `RunningOptions`. */
export function runningBackbone(command: Command): Command {
  return onDevice(command);
}
