import type { Page } from "../page";
import { describeSettingsInUse } from "../what-if/what-if";
import { answered, type AnsweredAudit } from "./answers";
import type { AuditResult } from "./report";

export interface AuditModel {
  kind: "audit";
  audit: AnsweredAudit;
  settings: string;
}

/** The last audit. It takes minutes to make, so it is the page's view, which the editor keeps for the workspace. */
export const AUDIT_PAGE: Page<Partial<AuditResult>, AuditModel, { type: "export" }, Record<never, never>> = {
  title: "Audit",
  runCount: 0,
  questions: {},
  firstView: {},
  waitingText: "",
  show({ view: { audit, tried = [] }, host, draw, say }) {
    if (!audit) return say("There is no audit to show. Make one with “Merci Lens: Audit a Head”.");
    const inUse = host.inUse();
    draw({ kind: "audit", audit: answered({ audit, tried }, inUse.settings), settings: describeSettingsInUse(inUse) });
  },
  receive: (_, { drawn, host }) => host.saveText?.("audit.json", `${JSON.stringify(drawn!.audit)}\n`),
};
