// npm runs this to pack the package, and to install it from a git URL. Plain JavaScript, because nothing may be installed yet.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { basename, join } from "node:path";

/**
 * With --global, npm's own install in its temporary clone is global too, and leaves a link to the clone where the
 * package is about to be unpacked. The package would then be deleted along with the clone.
 */
function undoLinkToClone() {
  const { npm_config_global: isGlobal, npm_config_global_prefix: prefix = "" } = process.env;
  const clone = realpathSync(".");
  if (isGlobal !== "true" || !basename(clone).startsWith("git-clone")) return;
  const home = join(prefix, process.platform === "win32" ? "" : "lib", "node_modules", "merci-lens");
  if (!existsSync(home) || realpathSync(home) !== clone) return;
  unlinkSync(home);
  mkdirSync(home);
}

// This is set during that install. npm runs this script again when it has ended.
if (!process.env["_PACOTE_NO_PREPARE_"]) {
  undoLinkToClone();
  process.exit(spawnSync("npm run build --global=false", { shell: true, stdio: "inherit" }).status ?? 1);
}
