/** verl dumps rows that are no rollouts of their own. Its uid is {prompt}_{rollout}_{output}, and it sorts a dump by that. */
import type { ReadRecord } from "../containers/record";

const PADDING = /^pad[\da-f]*_\d+_\d+$/;
const OUTPUT = /^(?<rollout>.+_\d+)_(?<output>\d+)$/;

function uidOf(row: ReadRecord | undefined): string {
  const uid = row && "record" in row ? row.record["uid"] : undefined;
  return typeof uid === "string" ? uid : "";
}

function continues(next: ReadRecord | undefined, row: ReadRecord): boolean {
  const [earlier, later] = [row, next].map((one) => OUTPUT.exec(uidOf(one))?.groups);
  return !!earlier && earlier["rollout"] === later?.["rollout"] && Number(later!["output"]) > Number(earlier["output"]);
}

/**
 * Adds a row to those that wait. As in verl's own metrics, padding does not count, and a rollout with several outputs
 * counts once, by its last. That output's input holds the earlier turns, so `first_input` says what the prompt was.
 */
export function queueVerlRow(queue: ReadRecord[], row: ReadRecord): boolean {
  if (PADDING.test(uidOf(row))) return false;
  const last = queue.at(-1);
  if (!("record" in row) || !last || !("record" in last) || !continues(row, last)) {
    queue.push(row);
    return false;
  }
  const record = { ...row.record, first_input: last.record["first_input"] ?? last.record["input"] };
  // It has no extent, since its line alone no longer gives it.
  queue[queue.length - 1] = { place: row.place, position: row.position, record };
  return true;
}
