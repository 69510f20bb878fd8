/** Installs the runtime's CUDA provider and NVIDIA's libraries, which are too large to ship. This file loads no runtime. */
import { copyFileSync, existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { causeOf, expectedFailure, UserError } from "../../common/errors";
import { joined, remedy, type Message } from "../../common/remedies";
import { proxyNote } from "../../common/proxy";
import type { Reporter } from "../../common/reporter";
import { sweepTemporaries, temporaryPathFor } from "../../common/temporary";
import {
  CUDA_PROVIDER,
  platformHasCuda,
  providerFolder,
  requireBeside,
  runtimeFolder,
  runtimeVersion,
} from "./availability";
import { downloadedLibraries, findLibraries, LIBRARIES_OPTION, OLDEST_DRIVER, tooOldDriver } from "./cuda-libraries";
import { knownGpus } from "./nvidia";
import type { DeviceOptions } from "./options";
import { download, findNugetPackage, findWheel, unpack, type Release } from "./packages";

export const PYTHON_INDEX = "https://pypi.org/simple";
const RUNTIME = "libonnxruntime.so.1";
/** The provider comes last, since its presence is what says that it is installed. */
const PROVIDER_FILES = ["libonnxruntime_providers_shared.so", CUDA_PROVIDER];
const [WHEEL, NUGET_PACKAGE] = ["onnxruntime-gpu", "microsoft.ml.onnxruntime.gpu.linux"];

/** Those of CUDA 13.0, so that they ask no more of a driver than the provider does. */
export const NVIDIA_WHEELS = [
  { name: "nvidia-cublas", version: "13.1.0.3", files: ["libcublasLt.so.13", "libcublas.so.13"] },
  { name: "nvidia-curand", version: "10.4.0.35", files: ["libcurand.so.10"] },
  { name: "nvidia-cuda-runtime", version: "13.0.96", files: ["libcudart.so.13"] },
];

export interface CudaInstall extends Pick<DeviceOptions, "cudaLibraries"> {
  /** A Python package index, a NuGet feed's index.json, or a wheel or package that was downloaded by hand. */
  from?: string | undefined;
  /** For the provider. */
  folder?: string;
  cancel?: AbortSignal;
}

/** Gives a package's address, or the path of its file. */
type Source = () => Promise<URL | string>;

interface Installation {
  title: string;
  version: string;
  files: string[];
  folder: string;
  /** By their names, in the order in which they are tried. */
  sources: [name: string, find: Source][];
  advice: Message;
}

const isRemote = (source: string): boolean => /^https?:\/\//.test(source);

function runtimeFeed(): string {
  const metadata = requireBeside("onnxruntime-node/script/install-metadata.js") as {
    feeds: { nuget: { index: string } };
  };
  return metadata.feeds.nuget.index;
}

/** The files appear whole or not at all, and `copies` before them. */
async function install(
  { title, version, files, folder, sources, advice }: Installation,
  reporter: Reporter,
  cancel: AbortSignal | undefined,
  copies: Record<string, string> = {},
): Promise<void> {
  const failures: string[] = [];
  mkdirSync(folder, { recursive: true });
  sweepTemporaries(folder);
  for (const [name, find] of sources) {
    const staging = temporaryPathFor(join(folder, "download"));
    mkdirSync(staging);
    try {
      const source = await find();
      const archive = source instanceof URL ? join(staging, "package") : source;
      const onMegabytes = (done: number, total: number | undefined): void =>
        reporter.progress({ stage: `Downloading ${title}`, done, total, unit: "MB" });
      if (source instanceof URL) await download(source, archive, onMegabytes, cancel);
      reporter.progress({ stage: `Unpacking ${title}` });
      await unpack(archive, version, files, staging);
      for (const [file, original] of Object.entries(copies)) copyFileSync(original, join(staging, file));
      cancel?.throwIfAborted();
      for (const file of [...Object.keys(copies), ...files]) renameSync(join(staging, file), join(folder, file));
      return;
    } catch (error) {
      if (cancel?.aborted) throw new UserError("The install was cancelled. Run it again to finish it.");
      const expected = expectedFailure(error);
      if (expected) throw new UserError(expected);
      failures.push(`${name} (${causeOf(error)}${isRemote(name) ? proxyNote(name) : ""})`);
    } finally {
      rmSync(staging, { recursive: true, force: true });
    }
  }
  throw new UserError([`The files of ${title} could not be installed from ${failures.join(" or from ")}. `, advice]);
}

function providerSources({ from, cancel }: CudaInstall): Installation["sources"] {
  const release = (name: string): Release => ({ name, version: runtimeVersion() });
  const wheel = (index: string): [string, Source] => [index, () => findWheel(index, release(WHEEL), cancel)];
  const nuget = (feed: string): [string, Source] => [
    feed,
    () => findNugetPackage(feed, release(NUGET_PACKAGE), cancel),
  ];
  if (from === undefined) return [wheel(PYTHON_INDEX), nuget(runtimeFeed())];
  if (isRemote(from)) return from.endsWith(".json") ? [nuget(from)] : [wheel(from), nuget(from)];
  if (!existsSync(from)) throw new UserError(`${from} is neither a file nor a feed's address. Check it.`);
  return [[from, () => Promise.resolve(from)]];
}

export async function installProvider(reporter: Reporter, request: CudaInstall): Promise<void> {
  const version = runtimeVersion();
  const advice = [
    `Download version ${version} of the wheel ${WHEEL} for Linux x64, and `,
    remedy("installFromFile"),
    ".",
  ];
  const place = { folder: request.folder ?? providerFolder(), sources: providerSources(request) };
  // The runtime looks for a provider only beside itself, so a process that uses CUDA loads this copy of it.
  const copies = { [RUNTIME]: join(runtimeFolder(), RUNTIME) };
  const provider = { title: "the CUDA provider", version, files: PROVIDER_FILES, advice, ...place };
  await install(provider, reporter, request.cancel, copies);
}

/** Gives sentences that say what was done, and what is still missing. */
export async function installCuda(reporter: Reporter, request: CudaInstall = {}): Promise<Message> {
  if (!platformHasCuda())
    throw new UserError(["The runtime has CUDA for Linux x64 only. Here, ", remedy("autoDevice"), "."]);
  const { from, folder = providerFolder(), cancel } = request;
  const found = findLibraries(request);
  const lacking = NVIDIA_WHEELS.filter(({ files }) => files.some((file) => !found[file]));
  const isThere = from === undefined && existsSync(join(folder, CUDA_PROVIDER));
  if (!isThere) await installProvider(reporter, request);

  const index = from ?? PYTHON_INDEX;
  const advice = [
    `Install ${lacking.map(({ name, version }) => `${name}==${version}`).join(" ")} with pip in any environment, ` +
      "and name its folder with ",
    LIBRARIES_OPTION,
    ".",
  ];
  const canFetch = isRemote(index) && !index.endsWith(".json");
  for (const wheel of canFetch ? lacking : []) {
    const sources: Installation["sources"] = [[index, () => findWheel(index, wheel, cancel)]];
    await install({ ...wheel, title: wheel.name, folder: downloadedLibraries(), sources, advice }, reporter, cancel);
  }
  const driver = knownGpus()[0]?.driver;
  return joined(
    [
      isThere ? `The CUDA provider is in ${folder} already.` : `Installed the CUDA provider in ${folder}.`,
      lacking.length === 0
        ? "It will use the CUDA 13 libraries that are on this machine."
        : canFetch
          ? "Downloaded the CUDA 13 libraries that it needs."
          : ["It needs libraries of CUDA 13 that were not found. ", advice],
      driver && parseInt(driver) < OLDEST_DRIVER
        ? `${tooOldDriver(driver)}.`
        : ["To find out whether it runs, ", remedy("doctor"), "."],
    ],
    " ",
  );
}
