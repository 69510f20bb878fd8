import { cpSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import { launchEditor, whyNoEditor } from "../support/editor";
import { fresh, freshProfile, linesOf, tiny } from "../support/files";
import { canRun } from "../support/needs";
import { json, listing, serve } from "../support/server";
import { training, writeDumps } from "../support/training";

const WIDTH = 32;

it.runIf(canRun("the editor test of a long job", !whyNoEditor, whyNoEditor))(
  "resumes a scoring after a reload, and offers the Python package's command for one of hours, which can be cancelled",
  async () => {
    const workspace = fresh("workspace");
    mkdirSync(workspace);
    cpSync(tiny("qwen2"), join(workspace, "qwen2"), { recursive: true });
    writeDumps(workspace, training({ prompts: 4000, steps: 1, words: 1 }));
    writeDumps(workspace, training({ prompts: 2, steps: 2, words: 1 }).slice(1));
    let beforeReply;
    const server = await serve({
      "/v1/models": listing({ id: "tiny", root: join(workspace, "qwen2"), owned_by: "vllm", max_model_len: 700 }),
      "/tokenize": (_, reply) => json(reply, { detail: "Not Found" }, 404),
      async "/pooling"({ input }, reply) {
        await beforeReply();
        const values = Float32Array.from({ length: input.length * WIDTH }, (_, at) => Math.sin(at));
        const item = { index: 0, embed_dtype: "float32", endianness: "little", shape: [input.length, WIDTH] };
        const data = [{ ...item, start: 0, end: values.byteLength }];
        reply.writeHead(200, { metadata: JSON.stringify({ model: "tiny", data }) }).end(Buffer.from(values.buffer));
      },
    });
    const editor = await launchEditor(freshProfile(), workspace);
    onTestFinished(async () => {
      await editor.screenshot("long-job-ended");
      await editor.close();
    });
    editor.page.setDefaultTimeout(90_000);
    await editor.page.setViewportSize({ width: 1280, height: 720 });
    await editor.page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    editor.configureMachine({ "merciLens.server.states": server.url, "merciLens.server.statesModel": "tiny" });

    const isAsked = new Promise((asked) => (beforeReply = () => new Promise(asked)));
    await editor.rightClick("2.jsonl", "Score Rollouts");
    await editor.pick("qwen2");
    await isAsked;
    await editor.reload();
    beforeReply = () => sleep(0);
    const stopped = editor.notification("Scoring into 2.merci.jsonl stopped when the window was closed or reloaded");
    await stopped.waitFor();
    await editor.screenshot("resume");
    await stopped.getByRole("button", { name: "Resume" }).click();
    await editor.jobEnds("Scored 16 traces");
    expect(linesOf(join(workspace, "2.merci.jsonl"))).toHaveLength(16);
    await editor.command("Notifications: Clear All Notifications");

    beforeReply = () => sleep(3000);
    await editor.rightClick("1.jsonl", "Score Rollouts");
    await editor.pick("qwen2");
    await editor.notification("more hours here").waitFor({ timeout: 120_000 });
    await editor.screenshot("long-job");
    await editor.page.getByRole("button", { name: "Copy Its Command" }).click();
    await editor.notification("The command is copied").waitFor();
    expect(await editor.page.evaluate("navigator.clipboard.readText()")).toMatch(
      /^python -m merci_trainer\.replay '.*1\.jsonl' --model '.*qwen2' --out '.*1-scored'/,
    );
    await editor.page.getByRole("button", { name: "Cancel" }).click();
    await editor.notification("ancelled").waitFor();
  },
  360_000,
);
