import { blocksOf, nextTagged, type Block } from "./tags";

const OUTPUT_TAG = /<(tool_response|tool_result|tool_output|function_results|information|interpreter|observation)>/g;
/** Models also put their own answers in these, so they count only straight after a call. */
const RESULT_TAG =
  /<(result|output)>(?<=<\/(?:code|python|sql|search|query|tool_call|tool|execute)>[ \t\r\n]{0,4}<\w+>)/g;
/** How an import sets off a later turn of the user's. */
const USER_TAG = /<(user)>(?<![^\n]<user>)/g;

/** How another speaker's turn starts and ends: in ChatML, and in what verl leaves of ChatML. */
const TURNS = [
  { opening: /(?:<\|im_end\|>\n?)?<\|im_start\|>(user|tool)\n/g, closing: "<|im_start|>assistant\n", isPlain: false },
  { opening: /\n(user|tool)\n/g, closing: "\nassistant\n", isPlain: true },
];

function nextTurn(text: string, from: number, { opening, closing, isPlain }: (typeof TURNS)[number]): Block | null {
  opening.lastIndex = from;
  let mayClose = true;
  for (let match; (match = opening.exec(text));) {
    const hasResult = text.startsWith("<tool_response>", opening.lastIndex);
    const [start, tag] = [match.index, hasResult ? "tool_response" : match[1]!];
    const close: number = mayClose ? text.indexOf(closing, opening.lastIndex) : -1;
    if (close >= 0) return { start, end: close + closing.length, tag, closed: true };
    // The word "user" alone on a line may be anything, such as the name of a table.
    if (hasResult || !isPlain) return { start, end: text.length, tag, closed: false };
    mayClose = false;
  }
  return null;
}

/** What the markers in a response show to have been written by a tool, or by the user in a later turn. */
export function findToolOutput(text: string): Block[] {
  return blocksOf([
    ...TURNS.map((kind) => (from: number) => nextTurn(text, from, kind)),
    ...[OUTPUT_TAG, RESULT_TAG, USER_TAG].map((opening) => (from: number) => nextTagged(text, from, opening)),
  ]);
}
