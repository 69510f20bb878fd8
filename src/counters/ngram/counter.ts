import { UserError } from "../../common/errors";
import { NGRAM_RECIPE } from "../../common/wording-only";
import { WORD_STATE_WIDTH, wordIdsIn } from "../../model/words";
import type { Counter, SourceFinder } from "../counter";
import type { FitRecord, Head } from "../head";
import { copiesInHalves, type Count, type StoredStage } from "./count";
import { keysOfKept, visitsOf, type KeptTrace } from "./kept-text";
import { leavingOut } from "./leaving-out";
import { keysOf } from "./sequences";
import { sourceFinder } from "./sources";
import { Table } from "./table";

/** `ownKeys` gives those of a trace that is left out, where the text that is measured may be an edit of it. */
function counterOf(
  table: Table,
  members: Count["members"],
  ownKeys?: (fingerprint: string) => Float64Array | undefined,
): Counter {
  const leftOutBy = leavingOut(members);
  return {
    measure(states, { fingerprint, from = 0 }) {
      const keys = keysOf(wordIdsIn(states));
      const [counts, leftOut] = [table.countsOf(keys), leftOutBy(fingerprint)];
      leftOut?.subtract(counts, keys, ownKeys?.(fingerprint) ?? keys);
      const [left = 1, right = 1] = leftOut?.balance ?? [];
      const [u, firstHalf]: [number[], number[]] = [[], []];
      for (let token = from; token < keys.length; token++) {
        const [first, second] = [counts[2 * token]!, counts[2 * token + 1]!];
        u.push(1 / (1 + first + second));
        firstHalf.push(first + second > 0 ? (left * first) / (left * first + right * second) : 0.5);
      }
      return Promise.resolve({ u, firstHalf });
    },
    release: () => Promise.resolve(),
  };
}

/** The head as it stands. With `leavesOut`, each trace of the first batch is left out of its own count. */
export function currentHead(count: Count, fit: FitRecord, leavesOut = false): Head {
  const { table, halfLife, members } = count;
  return {
    width: WORD_STATE_WIDTH,
    coins: 0,
    offset: 1,
    fit,
    details: {
      recipe: NGRAM_RECIPE,
      half_life: halfLife ?? undefined,
      thinned: table.lost > 0 || undefined,
      leaves_out: leavesOut || undefined,
    },
    load: () => Promise.resolve(counterOf(table, leavesOut ? members : [])),
  };
}

function refuseWithoutText({ text }: Count, path: string): void {
  if (!text) {
    throw new UserError(`${path} was saved without the text that it has seen. Fit the head again to store that text.`);
  }
}

/** The table has only totals, so an earlier step's count is made again from the kept text, scaled up if that is a sample. */
function headAtStage(count: Count, fit: FitRecord, stage: StoredStage, path: string): Head {
  const traces = count.text?.traces.filter(({ batch }) => batch < stage.batches) ?? [];
  const share = stage.visits === 0 ? 1 : visitsOf(traces) / stage.visits;
  const weightOf = ({ age }: KeptTrace): number => 2 ** (age - stage.age) / share;
  function counter(): Counter {
    const table = new Table();
    for (const trace of traces) {
      const [first, second] = copiesInHalves(trace.half, trace.times);
      table.add(keysOfKept(trace), first * weightOf(trace), second * weightOf(trace));
    }
    return counterOf(table, stage.leavesOut ? count.members : [], (fingerprint) => {
      const own = traces.find((trace) => trace.fingerprint === fingerprint);
      return own && keysOfKept(own);
    });
  }
  const head = currentHead(count, { ...fit, visited: new Set() }, stage.leavesOut);
  return {
    ...head,
    details: { ...head.details!, thinned: undefined },
    inexact: share < 1 ? "the head does not keep all the text that this step was counted against" : undefined,
    load: () => Promise.resolve(counter()),
    loadVisits(): Promise<SourceFinder> {
      refuseWithoutText(count, path);
      return Promise.resolve(sourceFinder({ traces, share, weightOf, leavesOut: stage.leavesOut }));
    },
  };
}

export function savedHead(count: Count, fit: FitRecord, path: string): Head {
  return {
    ...currentHead(count, fit),
    loadVisits(): Promise<SourceFinder> {
      refuseWithoutText(count, path);
      const { traces } = count.text!;
      const share = count.visits === 0 ? 1 : visitsOf(traces) / count.visits;
      const weightOf = ({ age }: KeptTrace): number => 2 ** (age - count.age);
      return Promise.resolve(sourceFinder({ traces, share, weightOf, table: count.table }));
    },
    atStage(fingerprint) {
      const stage = count.stages.find((one) => one.fingerprint === fingerprint);
      return stage && headAtStage(count, fit, stage, path);
    },
  };
}
