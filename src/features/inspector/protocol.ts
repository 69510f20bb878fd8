import type { InContext } from "../../common/text";
import type { DerivationStep } from "../trace/wording/derivation";
import type { Finding } from "../findings/finding";
import type { FunnelStep } from "../trace/funnel";
import type { RunVerdict } from "../luck/wording";
import type { WeighedSpan } from "../trace/spans";
import { ROW_FILTERS, type TableQuery } from "../table/table";
import type { TokenRange } from "../../method/filters";
import type { Spread } from "../../method/group";
import type { NoiseKind } from "../../method/noise/marks";
import type { SettingOverrides, Settings } from "../../method/settings";
import type { Shaping } from "../../method/shaping";
import type { Note } from "../notes/note";
import type { TraceOutline } from "../outline/outline";
import type { Routes } from "../parting/routes";
import type { ColourBy, Display } from "../trace/display";
import type { Place } from "../trace/place";
import type { ReadingPage } from "../trace/reading/page";
import type { TraceAddress } from "../trace/address";

// All text here may be the user's, and is only ever shown as text.

export interface PanelTrace {
  /** Its place in the run. */
  index: number;
  number: number;
  reward: number | null;
  right: boolean | null;
  bonus: number | null;
  exploration: number | null;
  advantage: number | null;
  shaping: Shaping | null;
  /** Against the saved settings, briefly; "" for none. */
  change: string;
  tooltip: string;
  /** An edited copy of the trace with this number, as it would fare in that trace's place. */
  isEdit?: true;
}

export interface Pages {
  notes: {
    rows: { trace: number; label: string; note: Note }[];
    /** How many of the file's notes are on traces that this run does not have. */
    elsewhere: number;
  };
  prompt: {
    question: ReadingPage["nodes"];
    /** With its template and its system message; "" where the question is all of it. */
    whole: string;
    answer: string | null;
    groups: { index: number; step: number | null; traces: number; reward: number | null; scored: number }[];
  };
  read: ReadingPage;
  group: { bonusSpread: Spread | null; gamma: number; alpha: number; perToken: boolean; routes: Routes | null };
  why: {
    derivation: DerivationStep[];
    spans: WeighedSpan[];
    spanCount: number;
    shaped: number | null;
    outline: TraceOutline;
  };
  outline: TraceOutline;
  tokens: {
    counts: readonly (number | null)[];
    /** The lowest novelty that passes the percentile filter. */
    threshold: number | null;
    kept: TokenRange[];
    noise: (TokenRange & { kind: NoiseKind })[];
    /** By the trace's place in its group. Each cell covers `cellTokens` tokens. */
    strips: { length: number; levels: (number | null)[]; kept: boolean[] }[];
    cellTokens: number;
  };
  filters: {
    funnel: FunnelStep[];
    budget: string;
    regions: (TokenRange & { description: string; consequences: string[] })[];
    regionCount: number;
  };
  seen: { isScored: boolean };
  findings: {
    aboutEffects: string;
    isScored: boolean;
    findings: (Omit<Finding, "cases"> & {
      share: string | null;
      caseCount: number;
      cases: (Finding["cases"][number] & { label: string })[];
    })[];
  };
  table: {
    columns: { key: string; heading: string; meaning: string }[];
    filters: { value: string; text: string }[];
    rows: { trace: number; cells: string[] }[];
    offset: number;
    total: number;
    points: {
      trace: number;
      length: number;
      bonus: number;
      reward: number | null;
      right: boolean | null;
      label: string;
    }[];
    /** The plot shows every nth trace. */
    pointStride: number;
  };
}

export type PageName = keyof Pages;
export type Page = { [Name in PageName]: { name: Name; content: Pages[Name] } }[PageName];
export const TABLE_PAGE_ROWS = 50;

/** What the panel asks to see. Only that page is worked out. */
export interface View {
  page: PageName;
  query: TableQuery;
  offset: number;
}

/** A tag or a finding belongs to one run, and so does a place in its table. */
export function viewForAnotherRun({ page, query }: View): View {
  return { page, query: Object.hasOwn(ROW_FILTERS, query.filter) ? query : { ...query, filter: "all" }, offset: 0 };
}

export interface PanelModel {
  address: TraceAddress;
  groupIndex: number;
  groupCount: number;
  /** The groups around this one, to choose from. */
  neighbours: { index: number; label: string }[];
  cautions: string[];
  /** The user's, on the open trace. */
  notes: Note[];
  provenance: string[];
  traces: PanelTrace[];
  /** What an open edit of one of the traces comes to; "" for none. */
  edit: string;
  /** Why the open trace got its bonus. The group's page has only the doubt about luck, which the trace's own text lacks. */
  sentences: string[];
  settings: Settings;
  /** What each of the user's rules matches in this group. */
  ruleMatches: { summary: string; examples: string[] }[];
  /** The settings that differ from the saved ones. */
  tried: (keyof Settings)[];
  display: Display;
  colourings: ColourBy[];
  /** Null while a page about the whole run is being worked out. */
  page: Page | null;
  /** No job has scored this group yet. */
  canBeScored: boolean;
  /** The settings that the trainer recorded, where its numbers differ from ours. */
  trainerSettings: SettingOverrides | null;
}

/** What arrives apart from the model, and is drawn in its place without a redraw. */
export interface Live {
  cursor: number | null;
  /** The luck in each of the group's bonuses. */
  whiskers: (number | null)[] | null;
  /** How far the work on a page has come. */
  progress: string;
  seen: SeenState;
  /** Null until it is worked out, and for a run with no scores. */
  verdict: RunVerdict | null;
}

export type SeenState =
  | { state: "off" }
  | { state: "waiting"; text: string }
  | {
      state: "found";
      token: InContext;
      summary: string;
      rows: { share: number; title: string; prompt: string; context: InContext }[];
    };

export const NOTHING_LIVE: Live = { cursor: null, whiskers: null, progress: "", seen: { state: "off" }, verdict: null };

export type ToPanel =
  | { type: "model"; model: PanelModel | null }
  | { type: "live"; change: Partial<Live> }
  | { type: "showPage"; page: PageName }
  | { type: "showWhatIf" };

export interface ExportChart {
  type: "exportChart";
  name: string;
  svg: string;
}

export type FromPanel =
  /** Also the handshake: it is the first thing that the panel sends. */
  | { type: "view"; view: View }
  | { type: "openTrace"; trace: number; range?: Place | undefined }
  | { type: "openPlaces"; places: { trace: number; place: Place }[] }
  | { type: "openGroup"; group: number }
  | { type: "try"; change: SettingOverrides }
  | { type: "reset" }
  | { type: "save" }
  | { type: "display"; change: Partial<Display> }
  | { type: "edit" }
  | { type: "addNote" | "copyLink" | "showOverview" | "followPrompt" }
  | { type: "editNote" | "deleteNote"; note: Note }
  | { type: "score" }
  | { type: "startSeen" }
  | { type: "openVisit"; row: number }
  | { type: "exportReport" }
  | { type: "exportTable" }
  | ExportChart;
