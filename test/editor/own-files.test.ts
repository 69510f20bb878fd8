import { cpSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, it } from "vitest";
import { jsonLines } from "../../src/rollouts/trace";
import { launchEditor, whyNoEditor } from "../support/editor";
import { fixture, fresh, freshProfile, linesOf, merciLens, tiny } from "../support/files";
import { gibberish, traceFor } from "../support/made-up";
import { canRun } from "../support/needs";
import { cellsOf, soon } from "../support/panel";
import { json, listing, serve, stream } from "../support/server";

const JOB = { timeout: 120_000 };

describe.runIf(canRun("the editor tests on users' files and heads", !whyNoEditor, whyNoEditor))(
  "one's own files and heads",
  () => {
    const workspace = fresh("workspace");
    const path = (name) => join(workspace, name);
    const write = (name, rows) => writeFileSync(path(name), [...jsonLines(rows)].join(""));
    const step = (number) =>
      [0, 1].map((reward) => ({ input: "What is 2 + 2?", output: `It is ${3 + reward}`, score: reward, step: number }));
    const odd = (text) => [
      {
        task: { query: "Why?" },
        solution: "A reference",
        tries: [
          { text, grade: 1 },
          { text: "No idea at all", grade: 0 },
        ],
      },
    ];
    const seen = Array.from({ length: 12 }, (_, at) =>
      traceFor(at, { group: `g${at >> 1}`, prompt: `p${at >> 1}`, reward: at % 2 }),
    );
    const clear = () => editor.command("Notifications: Clear All Notifications");
    const answer = async (title, text) => {
      await editor.page.locator(".quick-input-title", { hasText: title }).waitFor();
      await editor.page.locator(".quick-input-box input").fill(text);
      await editor.page.keyboard.press("Enter");
    };
    const offered = () => editor.page.locator(".quick-input-list").textContent();
    let editor;

    beforeAll(async () => {
      mkdirSync(path("training"), { recursive: true });
      write("training/1.jsonl", step(1));
      write("prompts.jsonl", [{ question: "What is 2 + 2?", answer: "4" }]);
      write("odd.jsonl", odd("Because it is so"));
      write("weighed.jsonl", [
        { step: 1, prompt: "p", completion: "Right", accuracy_reward: 1, format_reward: 0, advantage: 0.5 },
        { step: 1, prompt: "p", completion: "Tidy", accuracy_reward: 0, format_reward: 1, advantage: -0.25 },
        { step: 1, prompt: "p", completion: "Neat", accuracy_reward: 0, format_reward: 1, advantage: -0.25 },
      ]);
      write("unclear.jsonl", [{ query: "How many?", left: "Three, I think", right: "Surely four", key: "4" }]);
      write("odder.jsonl", odd("Because of the tides"));
      write(
        "seen.jsonl",
        seen.flatMap((trace, at) => Array(1 + 3 * (at % 3)).fill(trace)),
      );
      write(
        "later.jsonl",
        Array.from({ length: 120 }, (_, at) => ({
          ...seen[at % 12],
          group: `g${at >> 1}`,
          response: seen[at % 12].response + gibberish(300, at),
        })),
      );
      for (const name of ["qwen2", "qwen3"]) cpSync(tiny(name), path(name), { recursive: true });
      // A head with coins, which has counted seen.jsonl.
      cpSync(fixture("heads", "fourier-editor"), workspace, { recursive: true });
      editor = await launchEditor(freshProfile(), workspace);
    });
    afterEach(({ task }) => task.result.state === "fail" && editor.screenshot(`failed ${task.name}`));
    afterAll(() => editor?.close());

    it("browses a trainer's folder before any scoring, and shows a new step by itself", async () => {
      await editor.rightClick("training", "Open Run");
      await soon(() => editor.text()).toMatch(/reward is 0.*advantage is -0\.707.*not scored yet.*It is 3/);
      await soon(() => editor.panel.locator("#shaping .figure").allTextContents()).toEqual(["-0.71", "0.71"]);
      write("training/2.jsonl", step(2));
      await editor.row("Step 2").waitFor();
      await editor.screenshot("unscored");
    });

    it("asks for the fields of an unknown layout once, with its first trace shown and the reference marked", async () => {
      await editor.rightClick("odd.jsonl", "Open Run");
      await soon(offered).toMatch(/Prompt.*task\.query.*Why\?.*Response.*Because it is so.*Reward.*tries\[\]\.grade/);
      await editor.screenshot("first-trace");
      await editor.pick(/^Response/);
      await editor.page.getByText("Probably a reference, not a rollout").waitFor();
      await editor.screenshot("fields");
      await editor.pick(/tries\[\].text.*Because it is so/);
      await editor.pick("Read it this way");
      await soon(() => editor.text()).toMatch(/Trace 1 of 2.*reward is 1.*Why\?.*Because it is so/);
      await editor.rightClick("odder.jsonl", "Open Run");
      await soon(() => editor.text()).toContain("Because of the tides");
    });

    it("says where it cannot tell, asks for each field and the expected answer, and lets a slip be mended", async () => {
      const typed = async (title, text) => {
        await editor.page.locator(".quick-input-title", { hasText: title }).waitFor();
        await editor.pick("Another path");
        await editor.page.getByPlaceholder("a.b[].c").waitFor();
        await answer(title, text);
      };
      await editor.rightClick("unclear.jsonl", "Open Run");
      await editor.page.getByPlaceholder("It is not clear which field holds the responses.").waitFor();
      await editor.screenshot("unclear-fields");
      await editor.pick("Surely four");
      await editor.pick(/^query/);
      await editor.page.locator(".quick-input-title", { hasText: "the reward" }).waitFor();
      await editor.pick("None");
      await typed("the expected answer", "key[");
      await editor.page.getByPlaceholder('"key[" is not a field path').waitFor();
      await editor.screenshot("mistyped-field");
      await editor.pick("Expected answer");
      await typed("the expected answer", "key");
      await soon(offered).toMatch(/How many\?.*Surely four.*Expected answer.*from key.*4/);
      await editor.pick("Read it this way");
      await soon(() => editor.text()).toMatch(/How many\?.*Surely four/);
    });

    it("carries a corrected field to the other files of that shape, and forgets it when told to", async () => {
      await editor.rightClick("odd.jsonl", "Change How It Is Read");
      await editor.pick("Say where one field is");
      await answer("Which field?", "prompt");
      await editor.pick("the question alone");
      await answer("Where is the question?", "solution");
      await soon(() => editor.text()).toMatch(/A reference.*Because it is so/);
      expect(await editor.panel.locator("footer").innerText()).not.toContain("prompt is exact");
      await editor.rightClick("odder.jsonl", "Open Run");
      await soon(() => editor.text()).toMatch(/A reference.*Because of the tides/);
      await editor.command("Merci Lens: Close Run");
      await editor.pick("odd.jsonl");
      await editor.rightClick("odder.jsonl", "Change How It Is Read");
      await editor.pick("Forget");
      await soon(offered).toMatch(/Why\?.*Because of the tides/);
      await editor.pick("Read it this way");
      await soon(() => editor.text()).toMatch(/Why\?.*Because of the tides/);
    });

    it("takes reward weights where a warning asks for them, and forgets wrong ones", async () => {
      const change = (text) => editor.notification(text).getByRole("button", { name: "Change How It Is Read" }).click();
      await editor.rightClick("weighed.jsonl", "Open Run");
      await change("does not show which of 2 columns are rewards");
      await editor.page.getByText("another lm-eval filter").waitFor();
      await editor.screenshot("reading-options");
      await editor.pick("Weigh");
      await answer("reward weights", "0.875,");
      await editor.page.getByText("It must be numbers like").waitFor();
      await answer("reward weights", "0.875,0.125");
      await soon(() => editor.text()).toMatch(/reward is 0\.875.*Right/);
      await editor.notification("weighed.jsonl is read with the reward weights 0.875,0.125.").waitFor();

      await editor.rightClick("weighed.jsonl", "Change How It Is Read");
      await editor.pick("Weigh");
      await answer("reward weights", "style=1");
      await change('there is a weight for "style"');
      await editor.pick("weighed.jsonl");
      await editor.pick("Forget");
      await soon(() => editor.text()).toMatch(/reward is 1\b.*Right/);
      await clear();
    });

    it("scores the open group first, and stays on its trace when the run is whole", async () => {
      await editor.rightClick("later.jsonl", "Open Run");
      await editor.panel.locator("#score").waitFor();
      await editor.choose("group", "group g45");
      await soon(() => editor.text()).toContain("in group g45");
      await editor.panel.locator("#score").click();
      await editor.pick("Count against a head");
      await editor.page.getByText("Count against a head").waitFor({ state: "hidden" });
      await editor.pick("qwen2");
      await editor.pick("seen.head.safetensors");
      await editor.jobEnds("Scored 120 traces", JOB);
      await editor.panel.getByText("Run later.merci.jsonl").waitFor();
      await soon(() => editor.text()).toMatch(/in group g45.*bonus of 0\.\d/);
      expect([linesOf(path("later.merci.jsonl")).length, existsSync(path("later.merci.jsonl.partial"))]).toEqual([
        120,
        false,
      ]);
      await clear();
    });

    it("draws each bonus's coin noise", async () => {
      await soon(() => editor.panel.locator("#bonus .whisker[d]").count()).toBe(2);
    });

    it("lists the visited states nearest to the cursor's token, and opens one", async () => {
      const start = seen[90 % 12].response.slice(0, 12);
      await editor.turnTo("seen");
      await editor.panel.locator("#start-seen").click();
      await editor.panel.getByText("put the cursor on a token").waitFor();
      const { x, y } = (await editor.find(start))[6];
      await editor.page.mouse.click(x - 2, y);
      await expect
        .poll(async () => (await cellsOf(editor.panel, "seen"))[0], JOB)
        .toEqual([expect.stringContaining("group g3"), expect.stringMatching(/^\d\d+%$/)]);
      await editor.screenshot("seen");
      await editor.panel.locator("#seen tbody tr").first().click();
      await soon(() => editor.text()).toMatch(/Seen by the head: group g3.*seen\.jsonl, line/);
      await soon(async () => (await editor.find(start))[6]?.line).toBe("underline solid");
      await editor.turnTo("group");
    });

    it("colours the trace by the difference between two policies", async () => {
      await editor.command("Merci Lens: Colour by a Difference");
      await editor.pick("Two policies");
      await editor.pick("qwen2");
      await editor.page.getByText("Choose the second policy").waitFor();
      await editor.pick("qwen3");
      await expect
        .poll(() => editor.text(), JOB)
        .toMatch(/log-probability under qwen3 minus log-probability under qwen2.*lower in qwen3.*higher in qwen3/);
      await soon(async () => (await editor.characters()).filter(({ opacity }) => opacity > 0).length).toBeGreaterThan(
        50,
      );
      await editor.screenshot("difference");
      const tinted = (await editor.characters()).findLast(({ opacity }) => opacity > 0);
      expect(await (await editor.hoverOver(tinted)).innerText()).toMatch(
        /log-probability is -[\d.]+ under qwen2 and -[\d.]+ under qwen3, a difference of \+/,
      );
    });

    it("grades answers, and opens them with their rewards", async () => {
      write(
        "ungraded.jsonl",
        ["<answer>4</answer> in 2 steps", "It is 5"].map((response) => ({ prompt: "2 + 2?", answer: "4", response })),
      );
      await editor.rightClick("ungraded.jsonl", "Grade Answers");
      await editor.jobEnds("Graded 2 traces, 1 right");
      await soon(() => editor.text()).toMatch(/reward is 1.*in 2 steps/);
      await editor.command("Merci Lens: Close Run");
      await editor.pick("ungraded.graded.jsonl");
      await editor.rightClick("later.merci.jsonl", "Open Run");
      await soon(() => editor.text()).toContain("in group g0");
      await editor.choose("group", "group g45");
      await soon(() => editor.text()).toContain("in group g45");
      await clear();
    });

    it("reports on the devices", async () => {
      await editor.command("Merci Lens: Check Devices");
      await expect.poll(() => editor.text(), JOB).toMatch(/cpu +fp32 +passed/);
    });

    it("audits a head, with the command's verdict", async () => {
      await editor.rightClick("seen.jsonl", "Audit a Head");
      await editor.pick(/qwen2.*last used/);
      await editor.pick(/seen.head.safetensors.*last used/);
      await editor.pick(/^No/);
      const board = await editor.board();
      const { verdict, counting } = JSON.parse(
        merciLens(
          "audit",
          path("seen.jsonl"),
          "--model",
          path("qwen2"),
          "--head",
          path("seen.head.safetensors"),
          "--json",
        ).stdout,
      );
      await soon(() => board.locator("#counts > p").allTextContents()).toEqual(verdict.sentences);
      expect(await board.locator("#counting .sign").count()).toBe(counting.points.length);
      await editor.screenshot("audit");
      await board.locator("#counts summary").click();
      await board.locator("#counting table").waitFor();
      await editor.reload();
      await soon(() => editor.page.locator("iframe.webview.ready").count()).toBe(2);
      const restored = await editor.board();
      await soon(() => restored.locator("#counts > p").allTextContents()).toEqual(verdict.sentences);
    });

    it.runIf(process.platform === "linux")(
      "samples on the user's server with a secret key, and outlives a process that dies",
      async () => {
        let isStuck = true;
        const server = await serve({
          "/v1/models": (body, reply) =>
            server.requests.at(-1).key === "Bearer sesame"
              ? listing({ id: "policy" })(body, reply)
              : json(reply, {}, 401),
          "/v1/chat/completions": (_, reply) =>
            isStuck || stream(reply, [{ choices: [{ delta: { content: "It is 4" }, finish_reason: "stop" }] }]),
        });
        const ofWorkspace = await serve({});
        editor.configure({ "merciLens.server.sampling": ofWorkspace.url });
        editor.configureMachine({ "merciLens.server.sampling": server.url, "merciLens.device": "cpu" });
        await editor.showView("Merci Lens");
        await soon(() => editor.page.locator('.statusbar [aria-label*="Device: cpu"]').count()).toBeGreaterThan(0);
        await editor.rightClick("prompts.jsonl", "Sample Answers");
        await answer("server's model", "policy");
        await answer("The key of", "sesame");
        await soon(() => server.bodiesAt("/v1/chat/completions").length).toBeGreaterThan(0);
        for (const pid of editor.workers()) process.kill(Number(pid), "SIGKILL");
        await editor.notification("The model's process was killed").waitFor();

        isStuck = false;
        await editor.rightClick("prompts.jsonl", "Sample Answers");
        await answer("server's model", "policy");
        await editor.jobEnds("Sampled 8 answers");
        expect([linesOf(path("prompts.samples.jsonl"))[0].reward, ofWorkspace.requests]).toEqual([1, []]);
      },
    );
  },
);
