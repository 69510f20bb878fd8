import type { FromBoard } from "../../src/views/board";
import type { Canvas } from "../page";

export interface BoardCanvas extends Canvas {
  /** False in a report, which has no model to run. */
  inEditor: boolean;
  send: (message: FromBoard) => void;
}
