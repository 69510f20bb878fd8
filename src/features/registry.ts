import type { AnyPage, CommonMessage } from "./page";
import { INSPECTOR_QUESTIONS } from "./inspector/questions";
import { AUDIT_PAGE } from "./audit/page";
import { COMPARISON_PAGE } from "./compare/page";
import { OVERVIEW_PAGE } from "./overview/page";
import { PLAN_PAGE } from "./plan/page";

const REGISTERED = { audit: AUDIT_PAGE, compare: COMPARISON_PAGE, overview: OVERVIEW_PAGE, plan: PLAN_PAGE };

/** The name of a page's folder, here and in `webview`. */
export type PageName = keyof typeof REGISTERED;
type Registered = (typeof REGISTERED)[PageName];

export const PAGES = Object.entries(REGISTERED) as unknown as [PageName, AnyPage][];

/** Whatever the user may ask for on some page. */
export type PageMessage = CommonMessage | Parameters<NonNullable<Registered["receive"]>>[0];

type Merged<Union> = (Union extends unknown ? (one: Union) => void : never) extends (all: infer All) => void
  ? All
  : never;

/** Every question that needs no files, and that a report can therefore answer too. */
export const PAGE_QUESTIONS = Object.assign(
  {},
  INSPECTOR_QUESTIONS,
  ...PAGES.map(([, { questions }]) => questions),
) as typeof INSPECTOR_QUESTIONS & Merged<Registered["questions"]>;
