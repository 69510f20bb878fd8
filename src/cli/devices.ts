import { Option, type Command } from "commander";
import { installCuda } from "../model/devices/cuda";
import { describeDiagnosis, diagnose } from "../model/devices/doctor";
import { DEVICE_CHOICES, PRECISION_CHOICES } from "../model/devices/options";
import { contextOption, numberWhere } from "./arguments";
import { print, type Terminal } from "./terminal";

/** The flags of `DeviceOptions`. */
export function onDevice(command: Command): Command {
  const choice = (flags: string, help: string, choices: readonly string[]): Option =>
    new Option(flags, help).choices(choices).default("auto");
  return command
    .addOption(choice("--device <D>", "auto takes a GPU that agrees with the CPU and is faster", DEVICE_CHOICES))
    .addOption(
      choice("--precision <P>", "auto is fp32 on the CPU, and fp16 on a GPU where that agrees", PRECISION_CHOICES),
    )
    .option(
      "--memory <GB>",
      "run a model whose weights take more than this layer by layer (default: most of what is free)",
      numberWhere((value) => value > 0, "a number above 0"),
    )
    .addOption(contextOption());
}

export function addDeviceCommands(program: Command, terminal: Terminal): void {
  program
    .command("doctor")
    .description("check each device against the CPU, and say which one auto takes")
    .option("--model <M>", "check with this checkpoint, and remember the verdicts (default: a small random model)")
    .option("--json", "print one JSON object")
    .action(async ({ model, json }: { model?: string; json?: boolean }) => {
      const diagnosis = await diagnose(terminal, model);
      terminal.say("Checked.");
      await print(json ? JSON.stringify(diagnosis) : describeDiagnosis(diagnosis));
    });

  program
    .command("install-cuda")
    .description("download the runtime's CUDA provider (Linux x64)")
    .option("--from <SOURCE>", "another NuGet feed's index.json, or the package's file")
    .action(async ({ from }: { from?: string }) => {
      const cancel = new AbortController();
      process.once("SIGINT", () => cancel.abort());
      terminal.say(await installCuda(terminal, { from, cancel: cancel.signal }));
    });
}
