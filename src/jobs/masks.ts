import { UserError } from "../common/errors";
import { outsideTurns } from "../runs/episode";
import type { MerciInfo } from "../traces/merci-info";
import { maskedCharacters, type Trace } from "../traces/trace";

/**
 * Which tokens are the policy's own: by the trainer's mask where it fits these tokens, or else by the roles or the
 * markers. What an earlier measurement masked stays masked.
 */
export function policyTokens(
  trace: Trace,
  pieces: readonly string[],
  fromLoggedIds: boolean,
): { counted: boolean[]; mask: MerciInfo["mask"] } {
  const { response_mask: logged, response_ids: ids, response } = trace;
  if (logged?.length === (ids ?? pieces).length && (fromLoggedIds || !ids)) {
    return { counted: pieces.map((_, index) => logged[index] !== 0), mask: logged.includes(0) ? "trainer" : undefined };
  }
  const earlier = maskedCharacters(trace);
  const { turns, source } = earlier && logged ? { turns: [], source: undefined } : outsideTurns(trace);
  if (!earlier && turns.length === 0 && logged?.includes(0)) {
    throw new UserError("its response_mask does not line up with this tokenizer's tokens");
  }
  const masked = earlier ?? new Array<boolean>(response.length).fill(false);
  for (const { start, end } of turns) masked.fill(true, start, end);
  let end = 0;
  const counted = pieces.map((piece) => {
    const start = end;
    end += piece.length;
    // An empty token holds the first bytes of the character after it.
    return !masked.slice(start, Math.max(end, start + 1)).includes(true);
  });
  return { counted, mask: turns.length > 0 ? source : trace.merci?.mask };
}
