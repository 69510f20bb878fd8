import { COLOURINGS, type ColourBy } from "../../src/features/trace/display";
import { button, dropdown } from "../controls";
import { place, type Box, type Order, type PageContext } from "../page";

const ORDERS: Record<Order, string> = { run: "In run order", bonus: "By bonus", reward: "By reward" };

export function drawToolbar(parent: Box, { model, state, send, update, inEditor }: PageContext): void {
  const { groupIndex: index, groupCount, neighbours } = model;
  const openGroup = (group: number): void => send({ type: "openGroup", group });
  const groups = neighbours.map((group) => ({ value: String(group.index), text: group.label }));
  const whatIf = button(
    "what-if",
    `What if ${state.whatIfOpen ? "▴" : "▾"}`,
    "Try other settings, without saving them",
    () => update({ whatIfOpen: !state.whatIfOpen }),
  );
  whatIf.setAttribute("aria-expanded", String(state.whatIfOpen));
  place(
    parent,
    button("previous", "‹", "Previous group", () => openGroup(index - 1), index > 0),
    dropdown("group", "Group", groups, String(index), (value) => openGroup(Number(value))),
    button("next", "›", "Next group", () => openGroup(index + 1), index < groupCount - 1),
    whatIf,
    ...(inEditor
      ? [
          button("export-report", "Export", "Save the run and its notes as one HTML file", () =>
            send({ type: "exportReport" }),
          ),
        ]
      : []),
  );
}

/** The choices that only some pages have a use for. */
export function drawPageOptions({ parent, model, state, send, update }: PageContext): void {
  if (model.canBeScored || !["group", "tokens"].includes(model.page?.name ?? "")) return;
  const orders = Object.entries(ORDERS).map(([value, text]) => ({ value, text }));
  const colourings = model.colourings.map((value) => ({ value, text: `Colour by ${COLOURINGS[value].name}` }));
  place(
    parent.append<HTMLElement>("div").attr("class", "controls"),
    dropdown("order", "Order of traces", orders, state.order, (order) => update({ order: order as Order })),
    dropdown("colour", "What the trace is coloured by", colourings, model.display.colourBy, (colourBy) =>
      send({ type: "display", change: { colourBy: colourBy as ColourBy } }),
    ),
  );
}
