/** A machine with the real CUDA provider, stubs of NVIDIA's libraries, and an nvidia-smi that lists two GPUs. */
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { findProgram, ROOT } from "../../scripts/support.mts";
import { SILENT } from "../../src/common/reporter";
import { CUDA_PROVIDER, platformHasCuda, runtimeVersion } from "../../src/model/devices/availability";
import { installProvider } from "../../src/model/devices/cuda";
import { CUDA_LIBRARIES } from "../../src/model/devices/cuda-libraries";

const PROVIDER = join(ROOT, "out", "cuda", runtimeVersion());

interface StubMachine extends Record<"environment" | "libraries" | "provider", string> {
  env: Record<string, string>;
}

export const whyNoCuda =
  (!platformHasCuda() && "the CUDA provider is for Linux x64") ||
  (!(findProgram("cc") && findProgram("nm")) && "a C compiler or nm is not on the PATH") ||
  null;

/** The provider asks for each function by the name of its library, so each library gets them all under its own name. */
function buildStubs(folder: string): void {
  const imports = String(execFileSync("nm", ["--dynamic", "--undefined-only", join(PROVIDER, CUDA_PROVIDER)]));
  const others = imports
    .match(/(?<= )(?:__)?cu\w+/g)!
    .map((name) => `__attribute__((weak)) int ${name}() { return 0; }`);
  writeFileSync(join(folder, "others.c"), others.join("\n"));
  const compile = (...args: string[]): unknown => execFileSync("cc", args, { cwd: folder });
  compile("-c", "-fPIC", "others.c", join(ROOT, "test/support/cuda-stub.c"));
  for (const name of [...CUDA_LIBRARIES, "libcuda.so.1"]) {
    compile("-shared", "others.o", "cuda-stub.o", `-Wl,-soname,${name},--default-symver`, "-o", name);
  }
}

/**
 * Sets the machine up in `home`. With `env`, the provider and the driver are found, and CUDA's libraries are not:
 * they lie in `environment`, where PyTorch's wheels would put them. The provider is downloaded once, into `out`.
 */
export async function stubMachine(home: string): Promise<StubMachine> {
  if (!existsSync(join(PROVIDER, CUDA_PROVIDER))) await installProvider(SILENT, { folder: PROVIDER });
  const [cache, environment, driver] = [join(home, "cache"), join(home, "environment"), join(home, "driver")];
  const libraries = join(environment, "lib/python3.12/site-packages/nvidia/cu13/lib");
  const provider = join(cache, "merci-lens", "cuda", runtimeVersion());
  for (const folder of [libraries, driver, dirname(provider)]) mkdirSync(folder, { recursive: true });
  symlinkSync(PROVIDER, provider);
  buildStubs(libraries);
  symlinkSync(join(libraries, "libcuda.so.1"), join(driver, "libcuda.so.1"));
  const gpus = [0, 1].map((index) => `echo "${index}, Stub GPU, \${STUB_DRIVER:-580.95.05}, 24564, 24000"`);
  writeFileSync(join(driver, "nvidia-smi"), ["#!/bin/sh", ...gpus].join("\n"), { mode: 0o755 });
  const env = { XDG_CACHE_HOME: cache, LD_LIBRARY_PATH: driver, PATH: `${driver}:${process.env["PATH"]}` };
  return { env, environment, libraries, provider };
}
