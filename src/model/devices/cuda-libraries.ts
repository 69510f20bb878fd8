/** Finds NVIDIA's libraries for the CUDA provider, and puts its failures into plain words. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import { UserError } from "../../common/errors";
import { remedy, type Message } from "../../common/remedies";
import { cacheFolder, isFolder } from "../../common/files";
import { isCudaInstalled, providerFolder } from "./availability";
import { knownGpus } from "./nvidia";
import type { DeviceOptions } from "./options";

/** What the provider links, whatever onnxruntime's own README says. Our graphs need no cuDNN. */
export const CUDA_LIBRARIES = ["libcublasLt.so.13", "libcublas.so.13", "libcurand.so.10", "libcudart.so.13"];
const DRIVER_LIBRARY = "libcuda.so.1";
export const OLDEST_DRIVER = 580;

/** Where `install-cuda` puts those that the machine lacks. */
export function downloadedLibraries(): string {
  return cacheFolder(join("cuda", "libraries"));
}

function entriesOf(folder: string, pattern: RegExp): string[] {
  try {
    return readdirSync(folder).flatMap((name) => (pattern.test(name) ? [join(folder, name)] : []));
  } catch {
    return [];
  }
}

/** A relative entry is left out, so that no code is ever loaded from whatever folder is open. */
const foldersIn = (list = "", separator: string = delimiter): string[] => list.split(separator).filter(isAbsolute);

/**
 * The places in a Python environment or a CUDA toolkit that hold only NVIDIA's libraries. A conda environment's own
 * `lib` would also replace the system's libraries for our process.
 */
function placesUnder(root: string): string[] {
  const packages = entriesOf(join(root, "lib"), /^python3/).flatMap((python) => entriesOf(python, /-packages$/));
  return [
    ...[...packages, root].map((folder) => join(folder, "nvidia", "cu13", "lib")),
    join(root, "targets", "x86_64-linux", "lib"),
  ];
}

function usualPlaces(): string[] {
  const { env } = process;
  const condaList = join(homedir(), ".conda", "environments.txt");
  const roots = [
    ...["VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"].flatMap((name) => foldersIn(env[name])),
    ...foldersIn(env["PATH"]).map(dirname),
    join(homedir(), ".local"),
    ...foldersIn(existsSync(condaList) ? readFileSync(condaList, "utf8") : "", "\n"),
    ...entriesOf("/usr/local", /^cuda/),
  ];
  return [downloadedLibraries(), ...roots.flatMap(placesUnder)];
}

export const LIBRARIES_OPTION = remedy("option", "cudaLibraries", "--cuda-libraries");

function namedPlaces({ cudaLibraries = "" }: DeviceOptions): string[] {
  return cudaLibraries
    .split(delimiter)
    .filter(Boolean)
    .flatMap((folder) => {
      if (isAbsolute(folder) && isFolder(folder)) return [...placesUnder(folder), folder];
      throw new UserError([`${folder} is not the full path of a folder. Correct `, LIBRARIES_OPTION, "."]);
    });
}

/** The path of each library; null for one that is in none of the places that we look in. */
export function findLibraries(options: DeviceOptions = {}): Record<string, string | null> {
  const places = [...namedPlaces(options), ...foldersIn(process.env["LD_LIBRARY_PATH"]), ...usualPlaces()];
  return Object.fromEntries(
    CUDA_LIBRARIES.map((name) => [name, places.map((place) => join(place, name)).find(existsSync) ?? null]),
  );
}

/** For a process that will load models. The system's loader reads its path only when a process starts. */
export function environmentFor(options: DeviceOptions): NodeJS.ProcessEnv {
  const { device, gpu } = options;
  const env: NodeJS.ProcessEnv = { ...process.env, ELECTRON_RUN_AS_NODE: "1", ORT_DISABLE_TELEMETRY: "1" };
  if ((device !== "auto" && device !== "cuda") || !isCudaInstalled()) return env;
  const found = Object.values(findLibraries(options)).flatMap((path) => (path ? [dirname(path)] : []));
  const path = [providerFolder(), ...found, ...(env["LD_LIBRARY_PATH"]?.split(delimiter) ?? [])];
  return {
    ...env,
    LD_LIBRARY_PATH: [...new Set(path.filter(Boolean))].join(delimiter),
    // By itself CUDA numbers the GPUs by their speed, and not as nvidia-smi does.
    ...(gpu !== undefined && { CUDA_VISIBLE_DEVICES: String(gpu), CUDA_DEVICE_ORDER: "PCI_BUS_ID" }),
  };
}

export function tooOldDriver(driver: string | undefined): string {
  const version = driver ? `, and this machine's is ${driver}` : "";
  return `CUDA 13 needs NVIDIA's driver ${OLDEST_DRIVER} or later${version}. Update it, or score on a server or with our Python package`;
}

/**
 * Why CUDA cannot start at all, and the remedy; null for any other failure. The runtime's error says only that a
 * library did not load, and the loader's own complaint is in its `log`.
 */
export function whyCudaDoesNotStart(error: string, log: string): Message | null {
  const complaint = /Failed to load library .* with error: (.*)/.exec(log)?.[1];
  const missing = /^(\S+): cannot open shared object file/.exec(complaint ?? "")?.[1];
  if (missing === DRIVER_LIBRARY) {
    return `${missing}, which comes with NVIDIA's driver, was not found. Install the driver, or give the container access to the GPUs`;
  }
  if (missing && CUDA_LIBRARIES.includes(missing)) {
    return [
      `${missing}, a library of CUDA 13, was not found. `,
      remedy("installCuda"),
      " to download it, or name its folder with ",
      LIBRARIES_OPTION,
    ];
  }
  if (complaint) return `the CUDA provider does not load (${complaint})`;
  if (error.startsWith("CUDA failure 35:")) {
    const driver = knownGpus()[0]?.driver;
    // A new enough driver is then hidden by another copy of its library, such as the toolkit's stub.
    return driver && parseInt(driver) >= OLDEST_DRIVER
      ? `${error}, although the driver is ${driver}. Check LD_LIBRARY_PATH for another ${DRIVER_LIBRARY}`
      : tooOldDriver(driver);
  }
  return error.startsWith("CUDA failure 100:") ? "CUDA sees no GPU. Check CUDA_VISIBLE_DEVICES" : null;
}
