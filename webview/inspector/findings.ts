import { decimal } from "../../src/common/text";
import { OFF_TOPIC } from "../../src/features/findings/finding";
import { withRule } from "../../src/features/trace/rules-like";
import { WHOLE_TABLE } from "../../src/features/table/table";
import type { Pages } from "../../src/features/inspector/protocol";
import { button } from "../controls";
import { actOn, link, place, section, table, type PageContext } from "../page";

type Case = Pages["findings"]["findings"][number]["cases"][number];

export function drawFindingsPage(context: PageContext, { aboutEffects, isScored, findings }: Pages["findings"]): void {
  const { parent, send, update } = context;
  const opening =
    findings.length > 0
      ? `These stand out in the whole run. ${aboutEffects}`
      : isScored
        ? "Nothing in this run stands out."
        : "Findings are about the bonus, and this run is not scored. Its overview needs no scores.";
  parent.append("p").attr("class", "lead").text(opening);
  for (const { kind, title, detail, effect, share, cases, caseCount, rule } of findings) {
    const box = section(context, kind, title, detail).classed("finding", true);
    box
      .select("header")
      .append("strong")
      .attr("class", "effect")
      .attr("data-name", kind === "cannot-act" ? "forgone" : "effect")
      .text(decimal(effect) + (share ? ` (${share})` : ""));
    table(box, [], cases, (one) => [one.label, decimal(one.effect)]).call(actOn, ({ trace, range }: Case) =>
      send({ type: "openTrace", trace, range }),
    );
    if (rule) {
      const change = { rules: withRule(context.model.settings.rules, rule) };
      const onClick = (): void => send({ type: "try", change });
      place(
        box,
        button(`${kind}-rule`, "Try a rule that drops it", `A what-if with the pattern ${rule.pattern}`, onClick),
      );
    }
    if (kind === OFF_TOPIC) {
      const onClick = (): void => send({ type: "try", change: { noiseFilter: true, offTopicFilter: true } });
      place(box, button(`${kind}-filter`, "Try the off-topic filter", "As a what-if", onClick));
    }
    if (caseCount <= cases.length) continue;
    link(box, `${kind}-all`, `All ${caseCount} in the table`, "Show only these traces in the table", () =>
      update({ page: "table", offset: 0, query: { ...WHOLE_TABLE, filter: kind } }),
    );
  }
}
