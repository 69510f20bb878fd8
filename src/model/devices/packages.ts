/** Fetches NuGet packages and Python wheels, and takes files out of them. Both are zip archives. */
import { createHash } from "node:crypto";
import { createWriteStream } from "node:fs";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { open, type Entry, type Options, type ZipFile } from "yauzl";
import { fetchThroughProxy } from "../../common/proxy";

const MEGABYTE = 1e6;

export interface Release {
  name: string;
  version: string;
}

async function get(url: string | URL, signal: AbortSignal | undefined, accept = "*/*"): Promise<Response> {
  const response = await fetchThroughProxy(url, { signal, headers: { accept } });
  if (!response.ok) throw new Error(`HTTP ${response.status} for ${String(url)}`);
  return response;
}

/** `feed` is a NuGet feed's index.json. */
export async function findNugetPackage(feed: string, { name, version }: Release, signal?: AbortSignal): Promise<URL> {
  const { resources } = (await (await get(feed, signal)).json()) as { resources?: Record<string, string>[] };
  const base = resources?.find((resource) => resource["@type"] === "PackageBaseAddress/3.0.0")?.["@id"];
  if (!base) throw new Error("it is not a NuGet feed");
  return new URL(`${base.replace(/\/$/, "")}/${name}/${version}/${name}.${version}.nupkg`);
}

/** A wheel for Linux x64, for any Python. `index` is what pip takes as its index's address. */
export async function findWheel(index: string, { name, version }: Release, signal?: AbortSignal): Promise<URL> {
  const page = await get(`${index.replace(/\/$/, "")}/${name}/`, signal, "text/html");
  const start = `/${name.replaceAll("-", "_")}-${version}-`;
  const wheel = [...(await page.text()).matchAll(/href="([^"]+)"/g)]
    .map(([, link]) => new URL(link!.replaceAll("&amp;", "&"), page.url))
    .find(({ pathname }) => pathname.includes(start) && /linux[\w.]*_x86_64\.whl$/.test(pathname));
  if (!wheel) throw new Error(`it has no ${name} ${version} for Linux x64`);
  return wheel;
}

/** Checks the checksum that an index puts at the end of a wheel's address. */
export async function download(
  url: URL,
  path: string,
  onMegabytes: (done: number, total: number | undefined) => void,
  signal?: AbortSignal,
): Promise<void> {
  const { body, headers } = await get(url, signal);
  const total = Math.ceil(Number(headers.get("content-length")) / MEGABYTE) || undefined;
  const hash = createHash("sha256");
  let received = 0;
  await pipeline(
    body!,
    async function* (chunks: AsyncIterable<Uint8Array>) {
      for await (const chunk of chunks) {
        hash.update(chunk);
        onMegabytes(Math.ceil((received += chunk.length) / MEGABYTE), total);
        yield chunk;
      }
    },
    createWriteStream(path),
  );
  if (url.hash.startsWith("#sha256=") && url.hash !== `#sha256=${hash.digest("hex")}`) {
    throw new Error("the download does not match its checksum");
  }
}

/** Writes the libraries with these names into `folder`, if the archive is of that version. */
export async function unpack(archive: string, version: string, names: string[], folder: string): Promise<void> {
  const zip = await promisify<string, Options, ZipFile>(open)(archive, { autoClose: false });
  try {
    const entries = new Map<string, Entry>();
    zip.on("entry", (entry: Entry) => entries.set(entry.fileName, entry));
    await new Promise((resolve, reject) => zip.on("end", resolve).on("error", reject));
    const read = (path: string): Promise<Readable> => {
      const entry = entries.get(path);
      if (!entry) throw new Error(`it has no ${path}`);
      return promisify<Entry, Readable>(zip.openReadStream.bind(zip))(entry);
    };
    const paths = [...entries.keys()];
    const manifest = paths.find((path) => /\.nuspec$|\.dist-info\/METADATA$/.test(path));
    if (!manifest) throw new Error("it is neither a wheel nor a NuGet package");
    const found = /(?:<version>|^Version: )([^<\s]+)/m.exec(await text(await read(manifest)))?.[1];
    if (found !== version) throw new Error(`it is version ${found}`);
    for (const name of names) {
      const path = manifest.endsWith(".nuspec")
        ? `runtimes/linux-x64/native/${name}`
        : (paths.find((one) => one.endsWith(`/${name}`)) ?? name);
      await pipeline(await read(path), createWriteStream(join(folder, name), { flush: true }));
    }
  } finally {
    zip.close();
  }
}
