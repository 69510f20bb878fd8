import { copyFileSync, existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { findProgram, ROOT, succeeds } from "./support.mts";

const ENVIRONMENT = join(ROOT, "out", "python");
const REQUIREMENTS = join(ROOT, "trainer", "pyproject.toml");
const CONDA_PACKAGES = ["python=3.13", "pytorch-cpu=2.14", "pip"];
const INSTALL = ["-m", "pip", "install", "--quiet", "--editable", "./trainer[test]"];

/** On Linux, pip's PyTorch brings gigabytes of CUDA libraries, which no test uses. conda-forge has one without them. */
function makeEnvironment(): boolean {
  const conda = process.platform === "linux" && findProgram("micromamba", "mamba", "conda");
  const system = findProgram("python3", "python");
  console.log("\nInstalling PyTorch and TRL into out/python, once. That takes some minutes.");
  console.log("To use an environment that has ./trainer[test] instead, set MERCI_PYTHON to its python.");
  rmSync(ENVIRONMENT, { recursive: true, force: true });
  if (conda) {
    const from = ["--override-channels", "--channel", "conda-forge"];
    return succeeds(conda, ["create", "--yes", "--quiet", "--prefix", ENVIRONMENT, ...from, ...CONDA_PACKAGES]);
  }
  if (process.platform === "linux")
    console.log("It takes 6 GB. With micromamba or conda on the PATH it is far smaller.");
  return (
    system !== undefined &&
    succeeds(system, ["-c", "import sys; sys.exit(sys.version_info < (3, 11))"]) &&
    succeeds(system, ["-m", "venv", ENVIRONMENT])
  );
}

/** A Python that has `trainer[test]`: the one that MERCI_PYTHON names, or else one of our own. Null if none can be made. */
export function pythonForChecks(): string | null {
  if (process.env["MERCI_PYTHON"]) return process.env["MERCI_PYTHON"];
  const python = join(ENVIRONMENT, process.platform === "win32" ? "Scripts/python.exe" : "bin/python");
  const installed = join(ENVIRONMENT, "installed.toml");
  if (existsSync(installed) && readFileSync(installed).equals(readFileSync(REQUIREMENTS))) return python;
  if (!makeEnvironment() || !succeeds(python, INSTALL)) return null;
  copyFileSync(REQUIREMENTS, installed);
  return python;
}
