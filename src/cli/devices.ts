import { Option, type Command } from "commander";
import { DEVICE_CHOICES } from "../model/devices/options";
import type { Terminal } from "./terminal";

/** The flags of `DeviceOptions`. */
export function onDevice(command: Command): Command {
  return command.addOption(new Option("--device <D>", "models run on the CPU").choices(DEVICE_CHOICES).default("auto"));
}

export function addDeviceCommands(program: Command, terminal: Terminal): void {
  program
    .command("doctor")
    .description("report which devices can run models here")
    .action(() => terminal.say("Models run on the CPU."));
}
