import { delimiter, resolve } from "node:path";
import { Option, type Command } from "commander";
import { worded } from "../common/remedies";
import { installCuda, type CudaInstall } from "../model/devices/cuda";
import { describeDiagnosis, diagnose } from "../model/devices/doctor";
import { DEVICE_CHOICES, GIGABYTES, GPU_NUMBER, PRECISION_CHOICES, type DeviceOptions } from "../model/devices/options";
import { contextOption, numberWhere } from "./arguments";
import { print, type Terminal } from "./terminal";

function withLibraries(command: Command): Command {
  return command.option(
    "--cuda-libraries <FOLDER>",
    "look here first for CUDA 13's libraries: their folder, or a Python environment that has them",
    (list: string) =>
      list
        .split(delimiter)
        .filter(Boolean)
        .map((folder) => resolve(folder))
        .join(delimiter),
  );
}

function onGpu(command: Command): Command {
  return withLibraries(command).option(
    "--gpu <N>",
    "run CUDA on the GPU that has this number in nvidia-smi",
    numberWhere(...GPU_NUMBER),
  );
}

/** The flags of `DeviceOptions`. */
export function onDevice(command: Command): Command {
  const choice = (flags: string, help: string, choices: readonly string[]): Option =>
    new Option(flags, help).choices(choices).default("auto");
  return onGpu(command)
    .addOption(
      choice(
        "--device <D>",
        "where the model runs; auto takes a GPU if it gives the CPU's results and is faster",
        DEVICE_CHOICES,
      ),
    )
    .addOption(
      choice(
        "--precision <P>",
        "auto is fp32 on the CPU, and fp16 on a GPU if that gives the CPU's results; int8 is faster on the CPU, and changes a few of the filter's decisions",
        PRECISION_CHOICES,
      ),
    )
    .option(
      "--memory <GB>",
      "the memory for the model's weights; a larger model is run layer by layer (default: most of what is free)",
      numberWhere(...GIGABYTES),
    )
    .addOption(contextOption());
}

export function addDeviceCommands(program: Command, terminal: Terminal): void {
  onGpu(program.command("doctor"))
    .description("check that each device gives the CPU's results, and say which one --device auto takes")
    .option("--model <M>", "check with this checkpoint, and remember the results (default: a small random model)")
    .option("--json", "print one JSON object")
    .action(async ({ model, json, ...options }: DeviceOptions & { model?: string; json?: boolean }) => {
      const diagnosis = await diagnose(terminal, model, options);
      terminal.say("Checked.");
      const devices = diagnosis.devices.map((found) => ({ ...found, detail: worded(found.detail, "terminal") }));
      await print(json ? JSON.stringify({ ...diagnosis, devices }) : worded(describeDiagnosis(diagnosis), "terminal"));
    });

  withLibraries(program.command("install-cuda"))
    .description("download the runtime's CUDA provider, and CUDA 13's libraries if they are missing (Linux x64)")
    .option("--from <SOURCE>", "a Python package index, a NuGet feed's index.json, or the provider's wheel or package")
    .action(async (request: CudaInstall) => {
      const cancel = new AbortController();
      process.once("SIGINT", () => cancel.abort());
      terminal.say(worded(await installCuda(terminal, { ...request, cancel: cancel.signal }), "terminal"));
    });
}
