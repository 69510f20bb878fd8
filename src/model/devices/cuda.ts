/** Installs the runtime's CUDA provider, which is too large to ship. This file loads no runtime. */
import { randomUUID } from "node:crypto";
import { createWriteStream, existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { open, type Entry, type Options, type ZipFile } from "yauzl";
import { causeOf, expectedFailure, UserError } from "../../common/errors";
import type { Reporter } from "../../common/reporter";
import { CUDA_PROVIDER, platformHasCuda, requireBeside, runtimeFolder, runtimeVersion } from "./availability";

/** The provider comes last, since its presence is what says that it is installed. */
const LIBRARIES = ["libonnxruntime_providers_shared.so", CUDA_PROVIDER];
const PACKAGE = "microsoft.ml.onnxruntime.gpu.linux";
const MEGABYTE = 1e6;

export interface CudaInstall {
  /** A NuGet feed's index.json, or a package that was downloaded by hand. By default, the runtime's own feed. */
  from?: string | undefined;
  folder?: string;
  cancel?: AbortSignal;
}

function runtimeFeed(): string {
  const metadata = requireBeside("onnxruntime-node/script/install-metadata.js") as {
    feeds: { nuget: { index: string } };
  };
  return metadata.feeds.nuget.index;
}

async function download(feed: string, path: string, reporter: Reporter, signal?: AbortSignal): Promise<void> {
  const get = async (url: string): Promise<Response> => {
    const response = await fetch(url, { signal });
    if (!response.ok) throw new Error(`HTTP ${response.status} for ${url}`);
    return response;
  };
  const { resources } = (await (await get(feed)).json()) as { resources?: Record<string, string>[] };
  const base = resources?.find((resource) => resource["@type"] === "PackageBaseAddress/3.0.0")?.["@id"];
  if (!base) throw new Error("it is not a NuGet feed");
  const version = runtimeVersion();
  const { body, headers } = await get(`${base.replace(/\/$/, "")}/${PACKAGE}/${version}/${PACKAGE}.${version}.nupkg`);
  const total = Math.ceil(Number(headers.get("content-length")) / MEGABYTE) || undefined;
  let received = 0;
  await pipeline(
    body!,
    async function* (chunks: AsyncIterable<Uint8Array>) {
      for await (const chunk of chunks) {
        received += chunk.length;
        reporter.progress({
          stage: "Downloading the CUDA provider",
          done: Math.ceil(received / MEGABYTE),
          total,
          unit: "MB",
        });
        yield chunk;
      }
    },
    createWriteStream(path),
  );
}

async function unpack(archive: string, folder: string): Promise<void> {
  const zip = await promisify<string, Options, ZipFile>(open)(archive, { autoClose: false });
  try {
    const entries = new Map<string, Entry>();
    zip.on("entry", (entry: Entry) => entries.set(entry.fileName, entry));
    await new Promise((resolve, reject) => zip.on("end", resolve).on("error", reject));
    const read = (name: string): Promise<Readable> => {
      const entry = entries.get(name);
      if (!entry) throw new Error(`it has no ${name}`);
      return promisify<Entry, Readable>(zip.openReadStream.bind(zip))(entry);
    };
    // A provider works only with the runtime that it was built with.
    const manifest = [...entries.keys()].find((name) => name.endsWith(".nuspec")) ?? ".nuspec file";
    const version = /<version>(.*?)</.exec(
      Buffer.concat((await (await read(manifest)).toArray()) as Buffer[]).toString(),
    )?.[1];
    if (version !== runtimeVersion()) throw new Error(`it is version ${version}`);
    for (const name of LIBRARIES) {
      await pipeline(
        await read(`runtimes/linux-x64/native/${name}`),
        createWriteStream(join(folder, name), { flush: true }),
      );
    }
  } finally {
    zip.close();
  }
}

/** Gives a sentence that says what was done. The libraries appear whole or not at all. */
export async function installCuda(
  reporter: Reporter,
  { from, folder = runtimeFolder(), cancel }: CudaInstall = {},
): Promise<string> {
  if (!platformHasCuda()) throw new UserError("The runtime has CUDA for Linux x64 only. Here, use --device auto.");
  const source = from ?? runtimeFeed();
  const isRemote = /^https?:\/\//.test(source);
  if (!isRemote && !existsSync(source))
    throw new UserError(`${source} is neither a file nor a feed's address. Check it.`);
  const staging = join(folder, `cuda.${randomUUID().slice(0, 8)}.tmp`);
  try {
    mkdirSync(staging);
    const archive = isRemote ? join(staging, "package") : source;
    if (isRemote) await download(source, archive, reporter, cancel);
    reporter.progress({ stage: `Unpacking ${isRemote ? "the CUDA provider" : basename(source)}` });
    await unpack(archive, staging);
    for (const name of LIBRARIES) renameSync(join(staging, name), join(folder, name));
  } catch (error) {
    if (cancel?.aborted) throw new UserError("The install was cancelled, and nothing was changed.");
    throw new UserError(
      expectedFailure(error) ??
        `The CUDA provider could not be installed from ${source} (${causeOf(error)}). Download version ` +
          `${runtimeVersion()} of the NuGet package ${PACKAGE}, and give its file to install-cuda --from.`,
    );
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
  return `Installed the CUDA provider in ${folder}. It needs NVIDIA's CUDA and cuDNN libraries; doctor says whether it runs.`;
}
