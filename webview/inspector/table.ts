import { counted } from "../../src/common/text";
import { TABLE_PAGE_ROWS, type Pages } from "../../src/features/inspector/protocol";
import { button, dropdown } from "../controls";
import { actOn, place, section, table, type PageContext } from "../page";
import { drawScatter } from "./scatter";

type Row = Pages["table"]["rows"][number];
type Column = Pages["table"]["columns"][number];

function drawControls({ parent, state, update, send }: PageContext, { filters }: Pages["table"]): void {
  place(
    parent.append<HTMLElement>("div").attr("class", "controls"),
    dropdown("filter", "Which traces", filters, state.query.filter, (filter) =>
      update({ offset: 0, query: { ...state.query, filter } }),
    ),
    button("export-table", "CSV", "Save these rows as CSV", () => send({ type: "exportTable" })),
  );
}

export function drawTablePage(context: PageContext, page: Pages["table"]): void {
  const { model, state, update, send } = context;
  const { columns, rows, offset, total } = page;
  const { sort, descending } = state.query;
  drawControls(context, page);
  if (page.points.length > 0) drawScatter(context, page);

  const extent = total > rows.length ? `${offset + 1} to ${offset + rows.length} of ` : "";
  const box = section(
    context,
    "traces",
    `${extent}${counted(total, "trace")}`,
    total === 0 ? "Nothing matches the search and the filter." : "",
  );
  if (total === 0) return;
  const headings = columns.map(({ key, heading }) => (key === sort ? `${heading} ${descending ? "▼" : "▲"}` : heading));
  table(box, headings, rows, ({ cells }) => cells)
    .classed("selected", ({ trace }) => trace === model.address.trace)
    .call(actOn, ({ trace }: Row) => send({ type: "openTrace", trace }));
  box
    .selectAll("th")
    .data(columns)
    .attr("id", ({ key }) => `sort-${key}`)
    .attr("title", ({ meaning }) => `${meaning} Click to sort.`)
    .attr("aria-sort", ({ key }) => (key === sort ? (descending ? "descending" : "ascending") : null))
    .call(actOn, ({ key }: Column) =>
      update({ offset: 0, query: { ...state.query, sort: key, descending: key !== sort || !descending } }),
    );
  if (total <= rows.length) return;
  place(
    box.select<HTMLElement>("header"),
    button("rows-before", "‹", "Earlier rows", () => update({ offset: offset - TABLE_PAGE_ROWS }), offset > 0),
    button(
      "rows-after",
      "›",
      "Later rows",
      () => update({ offset: offset + TABLE_PAGE_ROWS }),
      offset + rows.length < total,
    ),
  );
}
