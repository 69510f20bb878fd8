import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { describe, expect, it } from "vitest";
import { ZipFile } from "yazl";
import { CUDA_PROVIDER, platformHasCuda, runtimeVersion } from "../../src/model/devices/availability";
import { installCuda } from "../../src/model/devices/cuda";
import { fileOf, fresh, merciLens, recorder } from "../support/files";
import { folderOf } from "../support/importing";
import { json, serve } from "../support/server";

const NAME = "microsoft.ml.onnxruntime.gpu.linux";
const LIBRARIES = [CUDA_PROVIDER, "libonnxruntime_providers_shared.so"];

function packageOf({ version = runtimeVersion(), libraries = [...LIBRARIES, "libonnxruntime.so"] } = {}) {
  const zip = new ZipFile();
  zip.addBuffer(Buffer.from(`<metadata><version>${version}</version></metadata>`), `${NAME}.nuspec`);
  for (const name of libraries) zip.addBuffer(Buffer.from(`code of ${name}`), `runtimes/linux-x64/native/${name}`);
  zip.end();
  return buffer(zip.outputStream);
}

async function feedThat(sendPackage) {
  const { url } = await serve({
    "/index.json": (_, reply) =>
      json(reply, { resources: [{ "@type": "PackageBaseAddress/3.0.0", "@id": `${url}/flat/` }] }),
    [`/flat/${NAME}/${runtimeVersion()}/${NAME}.${runtimeVersion()}.nupkg`]: (_, reply) => sendPackage(reply),
  });
  return `${url}/index.json`;
}

const contentsOf = (folder) => readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), "utf8")]);

describe.runIf(platformHasCuda())("install-cuda", () => {
  it.each([
    ["a feed", () => feedThat(async (reply) => reply.end(await packageOf()))],
    ["a file", async () => fileOf(await packageOf(), "cuda.nupkg")],
  ])("takes the provider, and nothing else, from %s", async (_, source) => {
    const folder = folderOf({});
    expect(await installCuda(recorder(), { from: await source(), folder })).toContain(folder);
    expect(contentsOf(folder)).toEqual(LIBRARIES.map((name) => [name, `code of ${name}`]));
  });

  it.each([
    ["HTTP 404", (reply) => reply.writeHead(404).end()],
    ["it is version 1.2.3", async (reply) => reply.end(await packageOf({ version: "1.2.3" }))],
    [
      `it has no runtimes/linux-x64/native/${CUDA_PROVIDER}`,
      async (reply) => reply.end(await packageOf({ libraries: LIBRARIES.slice(1) })),
    ],
    ["not a zip file", (reply) => reply.end("<html>Sign in to this network</html>")],
    [
      "could not be installed",
      (reply) => reply.writeHead(200, { "content-length": 9999 }).write("PK", () => reply.destroy()),
    ],
  ])("changes nothing when it fails with: %s", async (cause, sendPackage) => {
    const folder = folderOf({ [CUDA_PROVIDER]: "as it was" });
    await expect(installCuda(recorder(), { from: await feedThat(sendPackage), folder })).rejects.toThrow(cause);
    expect(contentsOf(folder)).toEqual([[CUDA_PROVIDER, "as it was"]]);
  });

  it("can be cancelled in the middle of the download", async () => {
    const [folder, cancel] = [folderOf({}), new AbortController()];
    const from = await feedThat((reply) => reply.write("PK"));
    const reporter = { ...recorder(), progress: () => cancel.abort() };
    await expect(installCuda(reporter, { from, folder, cancel: cancel.signal })).rejects.toThrow("was cancelled");
    expect(contentsOf(folder)).toEqual([]);
  });

  it("refuses a source that is not there, from the command line", () => {
    const { status, stderr } = merciLens("install-cuda", "--from", fresh("cuda.nupkg"));
    expect([status, stderr]).toEqual([1, expect.stringContaining("is neither a file nor a feed's address")]);
  });
});
