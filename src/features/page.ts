import type { SettingOverrides } from "../method/settings";
import type { Both } from "./compare/pairing";
import type { SettingsInUse } from "./what-if/changes";
import type { RunOutline } from "../runs/run";
import type { TraceAddress } from "./trace/address";
import type { ExportChart } from "./inspector/protocol";
import type { Place } from "./trace/place";
import type { ComparedRuns } from "./export/report-data";
import type { Ask, AskOptions, QuestionSet } from "./served-run";

/** What a page is turned to. The editor keeps this over a restart, and a report in the browser's history. */
export interface PageState<View = object> {
  /** The host's keys for the runs. */
  runs: string[];
  view: View;
}

/** What a page sends to be drawn. Any text in it may be the user's, and is only ever shown as text. */
export interface PageModel {
  kind: string;
  /** Models with one key share a scroll position. Without a key, a model of a new kind starts at its top. */
  scrollKey?: string;
  /** The other pages about the same runs, which the editor adds. A report has tabs for them. */
  links?: [name: string, title: string][];
}

export interface TextModel extends PageModel {
  kind: "message";
  text: string;
}

/** What the user may ask for on any page. `side` chooses among two runs, and means nothing where there is one. */
export type CommonMessage =
  | { type: "openTrace"; trace: number; side?: 0 | 1; place?: Place }
  | { type: "openPair"; traces: Both<number> }
  | { type: "openPage"; name: string }
  | ExportChart;

/** What every page needs of the editor or of a report. The optional methods are the editor's alone. */
export interface PageHost {
  inUse: () => SettingsInUse;
  /** Adds to the what-if, or with null ends it. The host then refreshes the page. */
  tryWhatIf: (change: SettingOverrides | null) => void;
  isOpen: (run: string) => boolean;
  outlineOf: (run: string) => Promise<RunOutline>;
  ask: (runs: string[], question: string, request: unknown, options?: AskOptions) => Promise<unknown>;
  draw: (model: PageModel) => void;
  /** `isNewPlace` is for a change that Back should undo. */
  remember: (state: PageState, isNewPlace: boolean) => void;
  /** Null for a fault of ours. */
  describeFailure: (error: unknown) => string | null;
  openTrace: (address: TraceAddress, place?: Place) => unknown;
  openPair: (addresses: Both<TraceAddress>) => unknown;
  saveChart: (chart: ExportChart, runs: string[]) => unknown;
  /** Null for a trace that a report left out. */
  linkTo: (address: TraceAddress) => Promise<string | null>;
  copyMarkdown: (markdown: string) => Promise<void>;
  openPage?: (name: string, runs: string[]) => Promise<void>;
  saveText?: (name: string, text: string) => Promise<void>;
  saveReport?: (runs: string[], compared?: ComparedRuns) => Promise<void>;
  saveTables?: (run: string) => Promise<void>;
  revealStep?: (run: string, step: number | null) => Promise<void>;
  testFarming?: (run: string) => Promise<void>;
  rescore?: (runs: Both<string>) => Promise<void>;
}

/** What a page's two functions work with. */
export interface PageContext<View, Model, Questions extends QuestionSet> extends PageState<View> {
  host: PageHost;
  /** The last model that the page drew, which may be of other runs. */
  drawn: Model | undefined;
  /** Asks about the page's runs. */
  ask: Ask<Questions>;
  /** Throws `Cancelled` once the page has moved on, which ends the work for it. */
  draw: (model: Model) => void;
  /** Shows a sentence in place of the page. */
  say: (text: string) => void;
  turnTo: (state: Partial<PageState<View>>, isNewPlace?: boolean) => Promise<void>;
  /** While a page asks again and again by itself, changes to its runs do not interrupt it. */
  setPolling: (isPolling: boolean) => void;
}

/** A page that stands by itself, apart from any one trace. `webview/NAME/draw.ts` draws its models. */
export interface Page<View, Model, Message, Questions extends QuestionSet> {
  title: string;
  runCount: 0 | 1 | 2;
  /** Answered where the runs are held. No two pages may use one name. */
  questions: Questions;
  firstView: View;
  /** What is kept of the view when the page is opened again on the same runs. By default, nothing is. */
  viewOnReturn?(view: View): View;
  /** In a report, such a page shares its run's what-if with the Inspector. The others keep the report's settings. */
  setsWhatIf?: true;
  /** Shown before the first model. */
  waitingText: string;
  /** Asks and draws. It is called again whenever the view, the runs or the settings change. */
  show(context: PageContext<View, Model, Questions>): Promise<void> | void;
  receive?(message: Message, context: PageContext<View, Model, Questions>): unknown;
}

export type AnyPage = Page<object, PageModel, { type: string }, QuestionSet>;
