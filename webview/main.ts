import type { BoardModel } from "../src/views/board";
import type { TraceAddress } from "../src/views/address";
import type { ToPanel } from "../src/views/panel/protocol";
import { Board } from "./boards/board";
import type { PanelState } from "./page";
import { Panel } from "./panel";

const editor = acquireVsCodeApi<{ address: TraceAddress; panel: PanelState }>();
const host = { inEditor: true, send: (message: unknown) => editor.postMessage(message) };

if (document.body.dataset["view"] === "board") {
  const board = new Board(document.body, host);
  window.addEventListener("message", ({ data }: MessageEvent<BoardModel>) => board.show(data));
  host.send({ type: "ready" });
} else {
  const panel = new Panel(document.body, {
    ...host,
    state: editor.getState()?.panel ?? {},
    remember: (state, { address }) => editor.setState({ address, panel: state }),
  });
  window.addEventListener("message", ({ data }: MessageEvent<ToPanel>) => panel.receive(data));
}
