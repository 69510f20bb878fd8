/** What can be said of a device without loading the runtime. */
import { existsSync, readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { remedy, type Message } from "../../common/remedies";
import { cacheFolder } from "../../common/files";
import { knownGpus } from "./nvidia";
import type { Device } from "./options";

export const CUDA_PROVIDER = "libonnxruntime_providers_cuda.so";

/** In the order in which `auto` tries them. */
export const ACCELERATORS = ["cuda", "dml", "webgpu", "coreml"] as const;
export type Accelerator = Exclude<Device, "cpu">;

export const requireBeside = createRequire(__filename);

/** Where the runtime's libraries are. */
export function runtimeFolder(): string {
  const root = dirname(requireBeside.resolve("onnxruntime-node/package.json"));
  return join(root, "bin", "napi-v6", process.platform, process.arch);
}

export function runtimeVersion(): string {
  return (requireBeside("onnxruntime-node/package.json") as { version: string }).version;
}

export function platformHasCuda(): boolean {
  return process.platform === "linux" && process.arch === "x64";
}

/** One for each user, which the command line and the extension share. A provider fits only one version of the runtime. */
export function providerFolder(): string {
  return cacheFolder(join("cuda", runtimeVersion()));
}

/** The runtime's own install script puts the provider beside it. */
export function isCudaInstalled(): boolean {
  return [providerFolder(), runtimeFolder()].some((folder) => existsSync(join(folder, CUDA_PROVIDER)));
}

/** Why the device cannot be used here; null if it is worth trying. */
export function obstacleTo(device: Accelerator): Message | null {
  if (device === "dml") return process.platform === "win32" ? null : "DirectML is for Windows only";
  if (device === "coreml") return process.platform === "darwin" ? null : "Core ML is for macOS only";
  if (device === "webgpu") return null;
  if (!platformHasCuda()) return "the runtime has CUDA for Linux x64 only";
  return isCudaInstalled() ? null : ["the CUDA provider is not installed. ", remedy("installCuda")];
}

/** Whether `auto` has a reason to spend time on the device. */
export function seemsPresent(device: Accelerator): boolean {
  if (process.platform !== "linux") return device !== "cuda" && obstacleTo(device) === null;
  // The second is the GPU under WSL.
  const hasNvidia = ["/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so"].some(existsSync) || knownGpus().length > 0;
  if (device !== "webgpu") return device === "cuda" && hasNvidia;
  const renders = existsSync("/dev/dri") && readdirSync("/dev/dri").some((name) => name.startsWith("renderD"));
  return hasNvidia || renders || Boolean(process.env["VK_ICD_FILENAMES"] || process.env["VK_DRIVER_FILES"]);
}
