import { dirname } from "node:path";
import { fingerprint } from "../common/digest";
import { runningOn, type Reporter } from "../common/reporter";
import { counted, excerpt } from "../common/text";
import { known, sum } from "../method/statistics";
import { Journal, journalOf } from "../runs/journal";
import { usesServer } from "../model/servers/options";
import { RUN_FORMAT_VERSION } from "../rollouts/merci-info";
import { readPrompts, type Prompt } from "../rollouts/prompts";
import type { Trace } from "../rollouts/trace";
import { Outputs } from "./outputs";
import type { SampleRequest, SampleResult } from "./sample-request";
import { openLocalPolicy } from "./sampling/local-policy";
import type { Answer, Policy, Slot } from "./sampling/policy";
import { Rewards, type Verdict } from "./rewards";
import { openServerPolicy } from "./sampling/server-policy";
import { Watcher } from "./sampling/watcher";

function settingsOf({ seed, temperature, topP, maxTokens }: SampleRequest, policy: Policy): Record<string, unknown> {
  return { ...policy.settings, seed, temperature, top_p: topP, max_tokens: maxTokens };
}

/** Each prompt's answers, from the journal where an earlier job left them. */
async function sampleGroups(
  request: SampleRequest,
  prompts: readonly Prompt[],
  policy: Policy,
  journal: Journal,
  reporter: Reporter,
): Promise<Answer[][]> {
  const settings = settingsOf(request, policy);
  const promptKeys = prompts.map(({ template }, index) =>
    fingerprint(JSON.stringify([settings, index, policy.given[index], template.messages])),
  );
  const keyOf = ({ prompt, answer }: Slot): string => `${promptKeys[prompt]}:${answer}`;
  const slots = prompts.map((_, prompt) =>
    Array.from({ length: request.groupSize }, (_, answer) => ({ prompt, answer })),
  );
  const groups = slots.map((group) => group.map((slot) => journal.get<Answer>(keyOf(slot))));
  const missing = slots.flat().filter(({ prompt, answer }) => !groups[prompt]![answer]);

  const watcher = new Watcher(prompts, groups, reporter);
  watcher.advance();
  for await (const [slot, answer] of policy.sample(missing, watcher.grew)) {
    journal.add(keyOf(slot), answer);
    groups[slot.prompt]![slot.answer] = answer;
    watcher.advance();
  }
  await watcher.settle();
  return groups as Answer[][];
}

function toTrace(seen: Trace, verdict: Verdict | null, sampling: Record<string, unknown>): Trace {
  const prompt = seen.prompt !== undefined || seen.prompt_ids ? "exact" : "rebuilt";
  return {
    ...seen,
    ...(verdict && { reward: Number(verdict.correct), correct: verdict.correct }),
    merci: { version: RUN_FORMAT_VERSION, prompt, sampling, ...(verdict?.sql && { sql: verdict.sql }) },
  };
}

function warnOfOddEndings(answers: readonly Answer[], reporter: Reporter): void {
  const odd = answers
    .map(({ fields }) => fields.finish_reason)
    .filter((reason) => !["stop", "length"].includes(reason));
  if (odd.length === 0) return;
  const reasons = excerpt([...new Set(odd)].join(", "), 100);
  reporter.warn(`The server ended ${counted(odd.length, "answer")} early (finish_reason: ${reasons}).`);
}

export async function sample(request: SampleRequest, reporter: Reporter): Promise<SampleResult> {
  const prompts = await readPrompts(request.prompts);
  const outputs = new Outputs(request, [journalOf(request.out)], [request.prompts]);
  const journal = await Journal.open(request.out, outputs.read);
  const rewards = new Rewards(request, reporter);
  try {
    await rewards.prepare(prompts, dirname(request.prompts));
    const policy = await (usesServer(request)
      ? openServerPolicy(request, prompts, reporter)
      : openLocalPolicy(request, prompts, outputs, reporter));
    if (usesServer(request)) reporter.progress(runningOn("the server"));
    const groups = await sampleGroups(request, prompts, policy, journal, reporter).finally(() => policy.release());
    warnOfOddEndings(groups.flat(), reporter);

    const traces: Trace[] = [];
    for (const [index, prompt] of prompts.entries()) {
      reporter.progress({ stage: "Rewarding", done: index, total: prompts.length, unit: "prompts" });
      for (const { fields } of groups[index]!) {
        // A line of an earlier run may serve as a prompt, and its reasoning is not this answer's.
        const seen = { ...prompt.template, reasoning_content: undefined, ...policy.given[index], ...fields };
        traces.push(toTrace(seen, await rewards.judge(prompt, seen), settingsOf(request, policy)));
      }
    }
    rewards.warnOfTimeouts();
    await journal.finish(traces);

    const given = known(traces.map(({ reward }) => reward));
    const tokens = sum(groups.flat().map((answer) => answer.tokens));
    return { traces: traces.length, tokens, right: given.length > 0 ? sum(given) : null };
  } finally {
    journal.close();
    await rewards.close();
  }
}
