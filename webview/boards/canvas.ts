import type { PageMessage } from "../../src/features/registry";
import type { Canvas } from "../page";

export interface BoardCanvas extends Canvas {
  /** False in a report, which has no model to run. */
  inEditor: boolean;
  /** In a report that lacks the text to work the page out anew. */
  isFixed?: boolean;
  send: (message: PageMessage) => void;
}
