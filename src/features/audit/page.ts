import type { Audit } from "./report";
import type { Page } from "../page";

export interface AuditModel {
  kind: "audit";
  audit: Audit;
}

/** The last audit. It takes minutes to make, so it is the page's view, which the editor keeps for the workspace. */
export const AUDIT_PAGE: Page<{ audit: Audit | null }, AuditModel, { type: "export" }, Record<never, never>> = {
  title: "Audit",
  runCount: 0,
  questions: {},
  firstView: { audit: null },
  waitingText: "",
  show({ view: { audit }, draw, say }) {
    if (audit) draw({ kind: "audit", audit });
    else say("There is no audit to show. Make one with “Merci Lens: Audit a Head”.");
  },
  receive: (_, { view, host }) => host.saveText?.("audit.json", `${JSON.stringify(view.audit)}\n`),
};
