import type { Command } from "commander";
import { KEY_VARIABLE, SERVER_DEFAULTS, SERVER_LIMITS } from "../model/servers/options";
import { numberWhere } from "./arguments";
import { onDevice } from "./devices";

/** The flags of `ServerOptions`. The key has none, since other users of a machine can read a command line. */
export function onServer(command: Command, purpose: string): Command {
  const limited = (name: keyof typeof SERVER_DEFAULTS): [(text: string) => number, number] => [
    numberWhere(...SERVER_LIMITS[name]),
    SERVER_DEFAULTS[name],
  ];
  return command
    .option("--server <URL>", `${purpose}; its key is read from ${KEY_VARIABLE}`)
    .option("--served-model <NAME>", "the server's name for the model, if it differs from the checkpoint's")
    .option("--concurrency <N>", "how many requests to send to the server at once", ...limited("concurrency"))
    .option("--timeout <SECONDS>", "how long the server may stay silent", ...limited("timeout"));
}

/** The flags of `RunningOptions`. */
export function runningBackbone(command: Command): Command {
  return onServer(onDevice(command), "take the backbone's hidden states from this vLLM server");
}
