import type { Command } from "commander";
import { COUNT, WHOLE_NUMBER } from "../common/limits";
import { AUDIT_TOKENS, type AuditRequest } from "../jobs/protocol";
import type { Audit } from "../features/audit/report";
import { auditSections } from "../features/audit/sections-wording";
import type { SettingOverrides } from "../method/settings";
import { collect, layoutOf, numberWhere, readingTraces, type LayoutFlags } from "./arguments";
import { aligned } from "../common/columns";
import { HEAD_FORMS, withScorerFlags } from "./jobs";
import { runInTerminal } from "./run-job";
import { settingsOf, withSettings } from "./settings-flags";
import type { Terminal } from "./terminal";

type Flags = Omit<AuditRequest, "inputs"> & LayoutFlags & SettingOverrides & { json?: boolean };

function asText(audit: Audit): string {
  return [
    [
      `Audit of the head ${audit.head}, ${audit.wording_only ? "which counts wording only" : `with the backbone ${audit.model}`}.`,
      ...audit.notes,
    ],
    [`Verdict: ${audit.verdict.result}`, ...audit.verdict.sentences],
    ...auditSections(audit).map(({ title, caption, rows }) => [
      title,
      caption,
      ...aligned(rows).map((row) => `  ${row}`),
    ]),
  ]
    .map((lines) => lines.join("\n"))
    .join("\n\n");
}

export function addAuditCommand(program: Command, terminal: Terminal): void {
  const audit = readingTraces(program.command("audit"))
    .description(
      "test whether a head's novelty reflects what it has seen; FILE... are the rollouts that it was fitted on",
    )
    .requiredOption("--head <HEAD>", HEAD_FORMS)
    .option("--unseen <FILE>", "rollouts that the head has not seen; may be repeated", collect)
    .option("--policy <M>", "the checkpoint whose surprisal is compared with novelty (default: the backbone)")
    .option("--tokens <N>", "how many seen tokens to sample", numberWhere(...COUNT), AUDIT_TOKENS)
    .option("--seed <N>", "the seed of the sample", numberWhere(...WHOLE_NUMBER), 0)
    .option("--json", "print one JSON object");
  withSettings(withScorerFlags(audit)).action((inputs: string[], flags: Flags) => {
    const request = { ...flags, inputs, layout: layoutOf(flags), settings: settingsOf(flags) };
    return runInTerminal("audit", request, terminal, (result) =>
      flags.json ? JSON.stringify(result) : asText(result),
    );
  });
}
