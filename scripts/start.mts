/** Scores the example with the real model, and opens it in whatever editor there is. */
import { randomBytes } from "node:crypto";
import { copyFileSync, cpSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { CLI, codeServerEnvironment, EXAMPLE, findProgram, ROOT, runOrExit, succeeds } from "./support.mts";
import { makeVsix, VSIX } from "./vsix.mts";

const workspace = join(ROOT, "out", "example");
const run = join(workspace, basename(EXAMPLE.run));
const settingsFile = join(workspace, ".vscode", "settings.json");

function scoreExample(): void {
  mkdirSync(join(workspace, ".vscode"), { recursive: true });
  const settings = {
    "merciLens.openOnStartup": basename(run),
    "workbench.startupEditor": "none",
    // The first view should be ours, with no chat pane and no question about the repository above.
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": true,
    "git.enabled": false,
  };
  writeFileSync(settingsFile, JSON.stringify(settings, null, 2));
  copyFileSync(EXAMPLE.questions, join(workspace, basename(EXAMPLE.questions)));
  if (succeeds(process.execPath, [CLI, "score", EXAMPLE.run, "--head", EXAMPLE.head, "--out", run, "--force"])) return;
  console.log("\nThe example could not be scored afresh, for the reason above. Using its bundled scores instead.\n");
  copyFileSync(EXAMPLE.run, run);
}

function openInCode(code: string): boolean {
  console.log("\nInstalling the extension into VS Code, and opening the example.");
  return succeeds(code, ["--install-extension", VSIX, "--force"]) && succeeds(code, [workspace]);
}

/** With a profile of its own, and a password: other users of a shared machine can reach loopback too. */
function openInCodeServer(codeServer: string): boolean {
  // Relative paths, because conda-forge's launcher splits its arguments at spaces.
  const home = join("out", "code-server");
  const profile = ["--user-data-dir", home, "--extensions-dir", join(home, "extensions")];
  if (!succeeds(codeServer, [...profile, "--install-extension", basename(VSIX), "--force"])) return false;
  // In a new profile the layout is drawn before the workspace's settings are read.
  cpSync(settingsFile, join(ROOT, home, "User", "settings.json"), { force: false });
  const password = randomBytes(9).toString("base64url");
  const address = `127.0.0.1:${process.env["PORT"] ?? 8347}`;
  console.log(`\nOpen http://${address}/ and sign in with the password ${password}. Ctrl+C stops the server.\n`);
  const serve = ["--bind-addr", address, "--auth", "password", "--disable-telemetry", "--disable-update-check"];
  const env = { ...codeServerEnvironment(codeServer), PASSWORD: password, HASHED_PASSWORD: "" };
  return succeeds(
    codeServer,
    [...profile, ...serve, "--ignore-last-opened", "--disable-workspace-trust", "--open", relative(ROOT, workspace)],
    {
      env,
    },
  );
}

scoreExample();
await makeVsix();
const [code, codeServer] = [findProgram("code"), findProgram("code-server")];
if (!(code && openInCode(code)) && !(codeServer && openInCodeServer(codeServer))) {
  console.log();
  runOrExit(process.execPath, [CLI, "explain", run]);
  console.log(
    "\nNeither code nor code-server could be started. To see the tokens in colour, run " +
      `"Extensions: Install from VSIX…" in VS Code, choose ${relative(process.cwd(), VSIX)}, and then run ` +
      '"Merci Lens: Open an Example".',
  );
}
