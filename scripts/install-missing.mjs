// Plain JavaScript, because it runs before anything is installed.
import { spawnSync } from "node:child_process";
import { existsSync, lstatSync, statSync } from "node:fs";

/** @type {string} npm writes this at the end of an install. */
const stamp = "node_modules/.package-lock.json";

const isStale = !existsSync(stamp) || statSync(stamp).mtimeMs + 1000 < statSync("package-lock.json").mtimeMs;
// npm ci would empty the folder that a link points to, which belongs to another checkout.
const isLinked = lstatSync("node_modules", { throwIfNoEntry: false })?.isSymbolicLink();

if (isStale && !isLinked) {
  console.error("Installing dependencies…");
  // When npm builds a git URL, the settings of that command win over .npmrc.
  const { status } = spawnSync("npm ci --include=dev --ignore-scripts --no-audit --no-fund", {
    shell: true,
    stdio: "inherit",
  });
  if (status !== 0) {
    console.error("The dependencies could not be installed. The first run needs the npm registry.");
    process.exit(1);
  }
}
