/**
 * Each entry in the browser's history holds where the reader was, so that Back, Forward and a reload stay in the report.
 * The part of the address after its # names only the trace and the text that are chosen, and so works in any copy.
 */
import type { PageState } from "../../src/features/page";
import type { PageName } from "../../src/features/registry";
import { linkIn, queryOf, type Link } from "../../src/features/notes/link";
import { spotOf } from "../../src/features/notes/spot";
import { charactersOf, type Place } from "../../src/features/trace/place";
import { REPORT_DATA_ID } from "../../src/features/export/report-data";
import type { Subject } from "../../src/features/trace/subject";
import type { PanelState } from "../page";

/** A run's side, a trace's place in that whole run, and what to select in it if that differs within a pair. */
export type SideTrace = [side: number, trace: number, place?: Place];

export interface Position {
  tab: PageName | "traces";
  side: number;
  page?: PageState;
  /** The traces that are open beside the page, or in place of the Inspector. */
  beside?: SideTrace[];
  /** The trace that is open with the Inspector, by its place among those that the report has. */
  trace?: number;
  panel?: Partial<PanelState>;
  /** What is selected in the trace. */
  place?: Place | undefined;
  scrollTop?: number | undefined;
}

/** A report may be written again under the same name, and an earlier entry's places then mean nothing. */
const REPORT = document.getElementById(REPORT_DATA_ID)!.textContent.length;

/** What is on the screen. After Back, the browser already has the position that is still to be drawn. */
let drawn: Position | undefined;
let redraw: () => void;

export const linkInAddress = (): Link | null => linkIn(location.hash.slice(1));

/** Undefined for an address that was typed or followed. */
export function positionNow(): Position | undefined {
  const state = history.state as { report: number; position: Position } | null;
  return state?.report === REPORT ? state.position : undefined;
}

/** For a change that Back should not stop at. */
export function amendPosition(change: Partial<Position>, address?: string): void {
  drawn = { ...positionNow()!, ...change };
  history.replaceState({ report: REPORT, position: drawn }, "", address);
}

function pushPosition(position: Position): void {
  amendPosition({ scrollTop: document.querySelector("aside")?.scrollTop });
  history.pushState({ report: REPORT, position }, "", position.beside ? undefined : location.href.split("#")[0]);
}

/** For a change within a tab that Back should undo. */
export function advancePosition(change: Partial<Position>): void {
  pushPosition({ ...positionNow()!, ...change });
  drawn = positionNow();
}

/** Draws the report at another position. */
export function goTo(position: Position): void {
  pushPosition(position);
  redraw();
}

/** `draw` is given the position that is on the screen. */
export function onNavigation(draw: (previous?: Position) => void): void {
  redraw = () => {
    draw(drawn);
    drawn = positionNow();
  };
  window.addEventListener("popstate", redraw);
  redraw();
}

/** `label` tells the two runs of a comparison apart. */
export function showInAddress({ runGroup, trace }: Subject, label: string | undefined, place?: Place): void {
  const spot = spotOf(runGroup, trace.index, place === undefined ? undefined : charactersOf(trace, place));
  amendPosition({ place }, `#${queryOf({ runs: label === undefined ? [] : [label], ...spot })}`);
}
