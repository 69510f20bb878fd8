import type { Command } from "commander";
import { COUNT, WHOLE_NUMBER } from "../common/limits";
import { AUDIT_TOKENS, type AuditRequest } from "../jobs/protocol";
import { answered, type AnsweredAudit } from "../features/audit/answers";
import { detailsOf } from "../features/audit/details";
import { farmingAsText } from "../features/farming/wording";
import type { SettingOverrides } from "../method/settings";
import { collect, layoutOf, numberWhere, readingTraces, type LayoutFlags } from "./arguments";
import { aligned, indented, paragraphs } from "../common/columns";
import { HEAD_FORMS, withScorerFlags } from "./jobs";
import { runInTerminal } from "./run-job";
import { settingsOf, withSettings } from "./settings-flags";
import type { Terminal } from "./terminal";

type Flags = Omit<AuditRequest, "inputs"> & LayoutFlags & SettingOverrides & { json?: boolean; details?: boolean };

function asText(audit: AnsweredAudit, withDetails = false): string {
  const counts = audit.wording_only ? "which counts wording only" : `with the backbone ${audit.model}`;
  return paragraphs([
    [`Audit of the head ${audit.head}, ${counts}.`, ...audit.notes],
    ...audit.answers.flatMap(({ id, question, answer, sentences }) => [
      [`${question} ${answer}`, ...indented(sentences)],
      ...(withDetails ? detailsOf(audit, id) : []).map(({ title, caption, rows }) =>
        indented([`${title}. ${caption}`, ...indented(aligned(rows))]),
      ),
    ]),
    audit.farming ? farmingAsText(audit.farming) : [],
    withDetails ? [] : ["For the figures behind the first two answers, add --details or --json."],
  ]);
}

export function addAuditCommand(program: Command, terminal: Terminal): void {
  const audit = readingTraces(program.command("audit"))
    .description(
      "test whether a head counts, follows the surface and can be farmed; FILE... are the rollouts that it was fitted on",
    )
    .requiredOption("--head <HEAD>", HEAD_FORMS)
    .option("--unseen <FILE>", "rollouts that the head has not seen; may be repeated", collect)
    .option("--policy <M>", "the checkpoint whose surprisal is compared with novelty (default: the backbone)")
    .option("--tokens <N>", "how many seen tokens to sample", numberWhere(...COUNT), AUDIT_TOKENS)
    .option("--seed <N>", "the seed of the sample", numberWhere(...WHOLE_NUMBER), 0)
    .option("--details", "also print the figures behind the answers")
    .option("--json", "print one JSON object");
  withSettings(withScorerFlags(audit)).action((inputs: string[], flags: Flags) => {
    const request = { ...flags, inputs, layout: layoutOf(flags), settings: settingsOf(flags) };
    return runInTerminal("audit", request, terminal, (result) => {
      const found = answered(result, request.settings);
      return flags.json ? JSON.stringify(found) : asText(found, flags.details);
    });
  });
}
