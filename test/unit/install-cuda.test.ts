import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { beforeEach, describe, expect, it, vi } from "vitest";
import { ZipFile } from "yazl";
import { worded } from "../../src/common/remedies";
import {
  CUDA_PROVIDER,
  isCudaInstalled,
  platformHasCuda,
  providerFolder,
  runtimeVersion,
} from "../../src/model/devices/availability";
import { installCuda, NVIDIA_WHEELS } from "../../src/model/devices/cuda";
import {
  CUDA_LIBRARIES,
  downloadedLibraries,
  environmentFor,
  findLibraries,
} from "../../src/model/devices/cuda-libraries";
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

function wheelOf({ name, version, files }) {
  const zip = new ZipFile();
  zip.addBuffer(Buffer.from(`Metadata-Version: 2.1\nVersion: ${version}\n`), `${name}-${version}.dist-info/METADATA`);
  for (const file of [...files, "other.so"]) zip.addBuffer(Buffer.from(`code of ${file}`), `${name}/lib/${file}`);
  zip.end();
  return buffer(zip.outputStream);
}

const PROVIDER_WHEEL = { name: "onnxruntime-gpu", version: runtimeVersion(), files: LIBRARIES };

/** Each page lists wheels for other versions and platforms before the right one. */
async function pythonIndex({ checksum = undefined } = {}) {
  const routes = {};
  for (const wheel of [PROVIDER_WHEEL, ...NVIDIA_WHEELS]) {
    const bytes = await wheelOf(wheel);
    const fileFor = (version, platform) =>
      `/files/${wheel.name.replaceAll("-", "_")}-${version}-py3-none-${platform}.whl`;
    const right = fileFor(wheel.version, "manylinux_2_28_x86_64");
    const others = [
      fileFor(`${wheel.version}0`, "manylinux_2_28_x86_64"),
      fileFor(wheel.version, "manylinux_2_34_aarch64"),
      fileFor(wheel.version, "win_amd64"),
    ];
    const hash = checksum ?? createHash("sha256").update(bytes).digest("hex");
    const links = [...others, `../..${right}#sha256=${hash}`].map((link) => `<a href="${link}">wheel</a>`);
    routes[`/simple/${wheel.name}/`] = (_, reply) => reply.end(links.join("\n"));
    routes[right] = (_, reply) => reply.end(bytes);
  }
  return `${(await serve(routes)).url}/simple`;
}

const RUNTIME = "libonnxruntime.so.1";
const contentsOf = (folder) =>
  readdirSync(folder).map((name) => [name, name === RUNTIME ? "a copy" : readFileSync(join(folder, name), "utf8")]);

function librariesIn(folder, names = CUDA_LIBRARIES) {
  mkdirSync(folder, { recursive: true });
  for (const name of names) writeFileSync(join(folder, name), "");
  return folder;
}

// A toolkit in /usr/local would be found whatever the environment says.
vi.mock("node:fs", async (original) => {
  const fs = await original();
  return { ...fs, readdirSync: (path, ...rest) => (path === "/usr/local" ? [] : fs.readdirSync(path, ...rest)) };
});

beforeEach(() => {
  for (const name of [
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "CUDA_HOME",
    "CUDA_PATH",
    "LD_LIBRARY_PATH",
    "PATH",
    "XDG_CACHE_HOME",
  ])
    vi.stubEnv(name, "");
  vi.stubEnv("HOME", folderOf({}));
});

describe.runIf(platformHasCuda())("CUDA's libraries", () => {
  const WHEELS = "lib/python3.12/site-packages/nvidia/cu13/lib";
  const TOOLKIT = "targets/x86_64-linux/lib";
  function listInConda(root) {
    mkdirSync(join(process.env.HOME, ".conda"));
    writeFileSync(join(process.env.HOME, ".conda/environments.txt"), `/gone\n${root}\n`);
  }

  it.each([
    ["an active Python environment", WHEELS, (root) => void vi.stubEnv("VIRTUAL_ENV", root)],
    ["a Python on the PATH", WHEELS, (root) => void vi.stubEnv("PATH", `bin:${root}/bin`)],
    ["PyTorch's wheels in a conda environment that is not active", WHEELS, listInConda],
    ["conda's own packages", TOOLKIT, listInConda],
    ["a toolkit", TOOLKIT, (root) => void vi.stubEnv("CUDA_HOME", root)],
    ["an environment that is named", WHEELS, (root) => ({ cudaLibraries: root })],
    ["a named folder that pip installed into", "nvidia/cu13/lib", (root) => ({ cudaLibraries: root })],
    ["a folder that is named", "", (root) => ({ cudaLibraries: root })],
  ])("are found in %s", (_, inside, point) => {
    const root = fresh("environment");
    const folder = librariesIn(join(root, inside));
    expect(Object.values(findLibraries())).toEqual(CUDA_LIBRARIES.map(() => null));
    expect(Object.values(findLibraries(point(root)))).toEqual(CUDA_LIBRARIES.map((name) => join(folder, name)));
  });

  it("are put on the loader's path after the provider, for a job that may use CUDA", () => {
    librariesIn(providerFolder(), [CUDA_PROVIDER]);
    const cudaLibraries = librariesIn(fresh("cuda"));
    vi.stubEnv("LD_LIBRARY_PATH", "/mine");
    expect(environmentFor({ device: "auto", cudaLibraries, gpu: 3 })).toMatchObject({
      LD_LIBRARY_PATH: `${providerFolder()}:${cudaLibraries}:/mine`,
      CUDA_VISIBLE_DEVICES: "3",
    });
    expect(environmentFor({ device: "cpu", cudaLibraries }).LD_LIBRARY_PATH).toBe("/mine");
    expect(() => environmentFor({ device: "cuda", cudaLibraries: "/gone" })).toThrow("/gone is not the full path");
  });
});

describe.runIf(platformHasCuda())("install-cuda", () => {
  it.each([
    ["a feed", () => feedThat(async (reply) => reply.end(await packageOf()))],
    ["a package's file", async () => fileOf(await packageOf(), "cuda.nupkg")],
    ["a wheel's file", async () => fileOf(await wheelOf(PROVIDER_WHEEL), "cuda.whl")],
  ])("takes the provider from %s, and says which libraries it still needs", async (_, source) => {
    expect(isCudaInstalled()).toBe(false);
    const said = worded(await installCuda(recorder(), { from: await source() }), "terminal");
    expect(said).toContain(join(process.env.HOME, ".cache/merci-lens/cuda", runtimeVersion()));
    expect(said).toMatch(/libraries of CUDA 13 that were not found.* nvidia-cublas==/);
    expect(contentsOf(providerFolder())).toEqual([
      [RUNTIME, "a copy"],
      ...LIBRARIES.map((name) => [name, `code of ${name}`]),
    ]);
    expect(isCudaInstalled()).toBe(true);
  });

  it("takes the provider and only the missing libraries from a Python index", async () => {
    const cudaLibraries = librariesIn(fresh("cuda"), ["libcurand.so.10"]);
    await installCuda(recorder(), { from: await pythonIndex(), cudaLibraries });
    expect([isCudaInstalled(), readdirSync(downloadedLibraries())]).toEqual([
      true,
      ["libcublas.so.13", "libcublasLt.so.13", "libcudart.so.13"],
    ]);
    expect(Object.values(findLibraries({ cudaLibraries }))).not.toContain(null);
  });

  it("refuses a wheel that does not match its checksum", async () => {
    await expect(installCuda(recorder(), { from: await pythonIndex({ checksum: "0" }) })).rejects.toThrow("checksum");
    expect(contentsOf(providerFolder())).toEqual([]);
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
