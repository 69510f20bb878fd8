import { Option, type Command } from "commander";
import { DEVICE_CHOICES } from "../model/devices/options";

/** The flags of `DeviceOptions`. */
export function onDevice(command: Command): Command {
  return command.addOption(new Option("--device <D>", "models run on the CPU").choices(DEVICE_CHOICES).default("auto"));
}
