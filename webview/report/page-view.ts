import { select } from "d3-selection";
import { describeFailure } from "../../src/common/errors";
import type { AnyPage, PageHost, PageState } from "../../src/features/page";
import { PageController } from "../../src/features/page-controller";
import type { PageName } from "../../src/features/registry";
import type { SettingsInUse } from "../../src/features/what-if/changes";
import { settingsInUse, tryAlso } from "../../src/features/what-if/what-if";
import type { ReportData } from "../../src/features/export/report-data";
import { queryOf } from "../../src/features/notes/link";
import { spotOf } from "../../src/features/notes/spot";
import { groupHolding } from "../../src/runs/run";
import type { TraceAddress } from "../../src/features/trace/address";
import { Board } from "../boards/board";
import type { Box } from "../page";
import { heldPlaceOf, openBeside, type HeldRun } from "./beside";
import { choicesFor, keepChoices } from "./choices";
import { downloadChart } from "./download";
import { advancePosition, amendPosition, positionNow, type SideTrace } from "./history";

/** All that a report holds. A run's key is its side. */
export interface Report extends Pick<PageHost, "ask"> {
  runs: HeldRun[];
  inUse: SettingsInUse;
  data: ReportData;
}

const sideTrace = ({ run, trace }: TraceAddress): SideTrace => [Number(run), trace];

function linkTo(run: HeldRun, trace: number): string | null {
  const held = heldPlaceOf(run, trace);
  if (held < 0) return null;
  const spot = spotOf(run.load(groupHolding(run, held)!), held);
  return `${location.href.split("#")[0]}#${queryOf({ runs: run.source === undefined ? [] : [run.source], ...spot })}`;
}

/** A page about these runs. The traces that are chosen in it open to its right. */
export function showPage(root: Box, report: Report, name: PageName, page: AnyPage, shown: HeldRun[]): void {
  const { runs, inUse, ask, data } = report;
  const [own, isFixed] = [shown[0]!, shown.some(({ whole }) => whole)];
  const withWhatIf = (): SettingsInUse => settingsInUse(data.settings, inUse.saved, choicesFor(own, data).trial);
  const first: PageState = { runs: shown.map(({ side }) => String(side)), view: page.firstView };
  const controller = new PageController(page, {
    ask,
    inUse: () => (page.setsWhatIf && !isFixed ? withWhatIf() : inUse),
    tryWhatIf(change) {
      const { trial, display } = choicesFor(own, data);
      keepChoices(own, { trial: change ? tryAlso(trial, change) : {}, display });
      void controller.refresh();
    },
    isOpen: () => true,
    outlineOf: (run) => Promise.resolve(runs[Number(run)]!),
    draw: (model) => board.show(model),
    remember: (state, isNewPlace) => (isNewPlace ? advancePosition : amendPosition)({ page: state }),
    describeFailure,
    openTrace: (address, place) => openBeside([sideTrace(address)], place),
    openPair: (addresses) => openBeside(addresses.map(sideTrace)),
    saveChart: downloadChart,
    linkTo: ({ run, trace }) => Promise.resolve(linkTo(runs[Number(run)]!, trace)),
    copyMarkdown: (text) =>
      navigator.clipboard.writeText(text).then(() => void select("#copy-markdown").text("Copied")),
  });
  const board = new Board(root.append("aside").node()!, name, {
    inEditor: false,
    isFixed,
    send: (message) => void controller.receive(message),
  });
  void controller.turnTo(positionNow()!.page ?? first);
}
