import type { ToPanel, TraceAddress } from "../src/views/panel/protocol";
import type { PanelState } from "./page";
import { Panel } from "./panel";

const editor = acquireVsCodeApi<{ address: TraceAddress; panel: PanelState }>();

const panel = new Panel(document.body, {
  inEditor: true,
  state: editor.getState()?.panel ?? {},
  send: (message) => editor.postMessage(message),
  remember: (state, { address }) => editor.setState({ address, panel: state }),
});

window.addEventListener("message", ({ data }: MessageEvent<ToPanel>) => panel.receive(data));
