import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, utimesSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, it } from "vitest";
import { writeAtomically } from "../../src/common/files";
import { temporaryPathFor } from "../../src/common/temporary";
import { CLI, fileOf, fresh, merciLens, ROOT } from "../support/files";
import { LAB } from "../support/lab";

const input = fileOf(LAB);
const killed = (signal, ...args) =>
  spawnSync(
    process.execPath,
    ["--import", pathToFileURL(join(ROOT, "test/support/kill-writing.mjs")).href, CLI, ...args],
    {
      env: { ...process.env, KILL_WITH: signal },
    },
  ).signal;

describe.skipIf(process.platform === "win32")("a command that is killed while it writes", () => {
  it.each([
    ["report", "SIGINT"],
    ["report", "SIGTERM"],
    ["export", "SIGHUP"],
  ])("leaves nothing: %s on %s", (command, signal) => {
    const folder = fresh();
    const out = command === "export" ? folder : join(folder, "out");
    expect([killed(signal, command, input, "--out", out), readdirSync(folder)]).toEqual([signal, []]);
  });

  it("outright is tidied up after by the next write in that folder", () => {
    const folder = fresh();
    expect(killed("SIGKILL", "report", input, "--out", join(folder, "a.html"))).toBe("SIGKILL");
    expect(readdirSync(folder)).toEqual([expect.stringMatching(/^a\.html\..*\.tmp$/)]);
    expect(merciLens("report", input, "--out", join(folder, "b.html")).status).toBe(0);
    expect(readdirSync(folder)).toEqual(["b.html"]);
  });
});

it("spares a user's file, a living writer's, and another machine's until it is a day old", async () => {
  const out = join(fresh(), "out");
  mkdirSync(dirname(out));
  const elsewhere = (id) => `${out}.00000000-7-${id}.tmp`;
  const kept = [`${out}.tmp`, temporaryPathFor(out), elsewhere("0123abcd")];
  for (const path of [...kept, elsewhere("4567abcd")]) writeFileSync(path, "");
  for (const path of [kept[0], elsewhere("4567abcd")]) utimesSync(path, 1e9, 1e9);
  await writeAtomically(out, "text");
  expect(readdirSync(dirname(out)).sort()).toEqual([out, ...kept].map((path) => basename(path)).sort());
});
