import { select } from "d3-selection";
import type { FromPanel, PanelGroup, PanelTrace, ToPanel, TraceAddress } from "../src/views/panel-protocol";
import { drawCharts } from "./charts";
import { button, dropdown } from "./controls";
import "./style.css";

const highestFirst =
  (key: "bonus" | "reward") =>
  (a: PanelTrace, b: PanelTrace): number =>
    (b[key] ?? -Number.MAX_VALUE) - (a[key] ?? -Number.MAX_VALUE);

const ORDERS = {
  run: { text: "In run order", compare: (a: PanelTrace, b: PanelTrace) => a.index - b.index },
  bonus: { text: "By bonus", compare: highestFirst("bonus") },
  reward: { text: "By reward", compare: highestFirst("reward") },
};
type Order = keyof typeof ORDERS;

const editor = acquireVsCodeApi<{ address?: TraceAddress; order: Order }>();
const send = (message: FromPanel): void => editor.postMessage(message);

const toolbar = select(document.body).append("nav");
const content = select(document.body).append<HTMLElement>("main");
let order: Order = editor.getState()?.order ?? "run";
let shown: ToPanel = { type: "empty" };

function withId(id: string, element: HTMLElement): HTMLElement {
  element.id = id;
  return element;
}

function drawToolbar({ index, groupCount, neighbours }: PanelGroup): void {
  const openGroup = (group: number): void => send({ type: "openGroup", group });
  const previous = button("‹", "Previous group", () => openGroup(index - 1));
  const next = button("›", "Next group", () => openGroup(index + 1));
  previous.toggleAttribute("disabled", index === 0);
  next.toggleAttribute("disabled", index === groupCount - 1);
  const groups = neighbours.map((group) => ({ value: String(group.index), text: group.label }));
  const orders = Object.entries(ORDERS).map(([value, { text }]) => ({ value, text }));
  const reorder = (value: string): void => {
    order = value as Order;
    drawContent();
  };
  toolbar.node()!.replaceChildren(
    withId("previous", previous),
    withId(
      "group",
      dropdown("Group", groups, String(index), (value) => openGroup(Number(value))),
    ),
    withId("next", next),
    withId("order", dropdown("Order of traces", orders, order, reorder)),
    withId(
      "settings",
      button("Settings", "Filter and shaping settings", () => send({ type: "openSettings" })),
    ),
  );
}

function drawContent(): void {
  content.node()!.replaceChildren();
  if (shown.type === "empty") {
    content.append("p").text("Open a trace from the Merci Lens side bar to see its group here.");
    return;
  }
  const { group, selected } = shown;
  editor.setState({ address: { run: group.run, trace: selected }, order });
  content.append("p").attr("id", "question").attr("title", group.question).text(group.question);
  for (const note of group.notes) content.append("p").attr("class", "note").text(note);
  const frame = {
    parent: content,
    width: Math.max(260, content.node()!.clientWidth),
    traces: group.traces.toSorted(ORDERS[order].compare),
    selected,
    onOpen: ({ index }: PanelTrace) => send({ type: "openTrace", trace: index }),
  };
  drawCharts(frame, group);
  const footer = content.append("footer");
  for (const line of group.provenance) footer.append("p").text(line);
}

/** Everything is drawn anew, so the focus and the scroll position are put back. */
function draw(): void {
  const focused = document.hasFocus() ? document.activeElement?.id : undefined;
  const { scrollY } = window;
  if (shown.type === "group") drawToolbar(shown.group);
  else toolbar.node()!.replaceChildren();
  drawContent();
  window.scrollTo(0, scrollY);
  if (focused) requestAnimationFrame(() => document.getElementById(focused)?.focus({ preventScroll: true }));
}

window.addEventListener("message", ({ data }: MessageEvent<ToPanel>) => {
  shown = data;
  draw();
});
window.addEventListener("resize", drawContent);
send({ type: "ready" });
