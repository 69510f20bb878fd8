import type { PageModel } from "../src/features/page";
import type { PageName } from "../src/features/registry";
import type { TraceAddress } from "../src/features/trace/address";
import type { ToPanel } from "../src/features/inspector/protocol";
import { Board } from "./boards/board";
import type { PanelState } from "./page";
import { Panel } from "./inspector/panel";

const editor = acquireVsCodeApi<{ address: TraceAddress; panel: PanelState }>();
const host = { inEditor: true, send: (message: unknown) => editor.postMessage(message) };

const view = document.body.dataset["view"] as PageName | "inspector";

if (view !== "inspector") {
  const board = new Board(document.body, view, host);
  window.addEventListener("message", ({ data }: MessageEvent<PageModel>) => board.show(data));
  host.send({ type: "ready" });
} else {
  const panel = new Panel(document.body, {
    ...host,
    state: editor.getState()?.panel ?? {},
    remember: (state, { address }) => editor.setState({ address, panel: state }),
  });
  window.addEventListener("message", ({ data }: MessageEvent<ToPanel>) => panel.receive(data));
}
