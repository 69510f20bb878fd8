import { copyFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { findProgram, ROOT, succeeds } from "./support.mts";

const ENVIRONMENT = join(ROOT, "out", "python");
const REQUIREMENTS = join(ROOT, "trainer", "pyproject.toml");

/** A Python that has `trainer[test]`: the one that MERCI_PYTHON names, or else one of our own. Null if none can be made. */
export function pythonForChecks(): string | null {
  if (process.env["MERCI_PYTHON"]) return process.env["MERCI_PYTHON"];
  const python = join(ENVIRONMENT, process.platform === "win32" ? "Scripts/python.exe" : "bin/python");
  const installed = join(ENVIRONMENT, "installed.toml");
  if (existsSync(installed) && readFileSync(installed).equals(readFileSync(REQUIREMENTS))) return python;

  const system = findProgram("python3", "python");
  if (!system || !succeeds(system, ["-c", "import sys; sys.exit(sys.version_info < (3, 11))"])) return null;
  console.log("\nInstalling PyTorch and TRL into out/python, once. On Linux that takes 6 GB and some minutes.");
  console.log("To use an environment that has ./trainer[test] instead, set MERCI_PYTHON to its python.");
  const isMade =
    succeeds(system, ["-m", "venv", "--clear", ENVIRONMENT]) &&
    succeeds(python, ["-m", "pip", "install", "--quiet", "--editable", "./trainer[test]"]);
  if (!isMade) return null;
  copyFileSync(REQUIREMENTS, installed);
  return python;
}
