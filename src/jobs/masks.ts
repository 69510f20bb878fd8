import { UserError } from "../common/errors";
import { markRules } from "../method/noise/marks";
import { recordedRules, type UserRule } from "../method/noise/user-rules";
import { outsideTurns } from "../runs/episode";
import type { MerciInfo } from "../rollouts/merci-info";
import { maskedCharacters, type Trace } from "../rollouts/trace";

export interface MaskOptions {
  /** The user's filter rules. Left out, each trace keeps the mask rules that it was scored with. */
  rules?: readonly UserRule[] | undefined;
}

export function maskRulesIn(rules: readonly UserRule[] = []): UserRule[] {
  return rules.filter(({ action, off }) => action === "mask" && !off);
}

/** The trace as if no rule had masked any of it when it was scored, so that other rules can take their place. */
export function withoutRuleMasks(trace: Trace): Trace {
  const { tokens, inverse_counts: counts, merci, response_mask: logged } = trace;
  // Where a trainer masked some of it too, the counts may be all that says where.
  if (!tokens || !counts || !merci?.masked_by || logged) return trace;
  const { mask } = markRules(tokens, recordedRules(merci.masked_by));
  return { ...trace, inverse_counts: counts.map((u, token) => (mask?.[token] ? 0 : u)) };
}

/** Text that a rule masks is context only, as tool output is. */
export function underRules(
  pieces: readonly string[],
  counted: boolean[],
  rules: readonly UserRule[] | undefined,
): { counted: boolean[]; maskedBy?: UserRule[] } {
  const maskedBy = maskRulesIn(rules);
  const { mask } = markRules(pieces, maskedBy);
  if (!mask?.some((match, token) => match && counted[token])) return { counted };
  return { counted: counted.map((isCounted, token) => isCounted && !mask[token]), maskedBy };
}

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
