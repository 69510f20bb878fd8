import { statSync } from "node:fs";
import { loadDirections } from "../counters/fourier/features";
import type { Network } from "../counters/head";
import { openHead } from "../counters/open";
import { loadReferenceCount, SHARPNESS, type ReferenceCount } from "../counters/reference-count";
import { Visits, visitsPathOf, type VisitedTrace } from "../counters/fourier/visits";
import { UserError } from "../common/errors";
import type { Reporter } from "../common/reporter";
import type { StateReader } from "../model/state-reader";
import { joinRows, takeRows, type Tensor } from "../tensor/tensor";
import type { SeenBefore } from "../views/seen-before";
import { openBackbone } from "./backbone";
import { Encoder } from "./encode";
import { backboneNameFor, checkPair } from "./instruments";
import type { SeenBeforeRequest } from "./protocol";
import { Meter } from "./workload";

const NEIGHBOURS = 8;

/** A head's visits and its backbone, which stay loaded while the cursor moves, with the last trace's states. */
interface Session {
  key: string;
  encoder: Encoder;
  reader: StateReader;
  directions: Network;
  reference: ReferenceCount;
  share: number;
  /** Which trace and token each of the reference's states is. */
  owners: { trace: VisitedTrace; token: number }[];
  last?: { fingerprint: string; chunks: Tensor[] };
}

let session: Session | undefined;

async function sessionFor(request: SeenBeforeRequest, reporter: Reporter): Promise<Session> {
  // A head may have been fitted again under its old name.
  const key = JSON.stringify([{ ...request, trace: null, token: null }, statSync(request.head).mtimeMs]);
  if (session?.key === key) return session;
  await Promise.all([session?.reader.release(), session?.directions.release(), session?.reference.release()]);
  session = undefined;
  const head = await openHead(request);
  if (!head.fit)
    throw new UserError(
      `${head.identity.name} was not fitted by Merci Lens, so the states that it has seen are not known.`,
    );
  const visits = Visits.beside(head.file!, head.identity.fingerprint);
  if (!visits?.traces.length) {
    throw new UserError(
      `The states that this head has seen are not kept in ${visitsPathOf(head.file!)}. Fit the head again to have them.`,
    );
  }
  const backbone = await openBackbone(backboneNameFor(request, head), request, reporter);
  checkPair(request.head, head, backbone, reporter);
  const { traces, share } = visits;
  return (session = {
    key,
    share,
    encoder: new Encoder(backbone, "", { ...reporter, warn: () => {} }),
    reader: await backbone.load(),
    directions: await loadDirections(visits.whitening),
    reference: await loadReferenceCount(joinRows(traces.map((trace) => visits.directionsOf(trace)))),
    owners: traces.flatMap((trace) =>
      trace.counted.flatMap((isCounted, token) => (isCounted ? [{ trace, token }] : [])),
    ),
  });
}

function stateAt(chunks: readonly Tensor[], token: number): Tensor {
  const [first, ...rest] = chunks;
  return token < first!.dims[0]! ? takeRows(first!, [token]) : stateAt(rest, token - first!.dims[0]!);
}

/** The visited states that lie nearest to one token's. */
export async function seenBefore(request: SeenBeforeRequest, reporter: Reporter): Promise<SeenBefore> {
  const current = await sessionFor(request, reporter);
  const { encoder, reader, directions, reference, owners, share } = current;
  const { encoded, refusal } = await encoder.encode({ trace: request.trace, place: "" });
  if (!encoded) throw new UserError(`The backbone cannot read this trace: ${refusal}.`);
  if (encoded.pieces.join("\0") !== request.trace.tokens?.join("\0")) {
    throw new UserError("The backbone cuts this trace into other tokens than the run has. Score the run again.");
  }
  if (current.last?.fingerprint !== encoded.fingerprint) {
    for await (const { chunks } of reader.read([encoded], new Meter("Reading the trace", 1, reporter).addTokens)) {
      current.last = { fingerprint: encoded.fingerprint, chunks };
    }
  }
  const similarities = await reference.similarities(await directions.run(stateAt(current.last!.chunks, request.token)));
  const weightOf = (row: number): number =>
    owners[row]!.trace.times * Math.exp(SHARPNESS * (Math.min(1, similarities[row]!) - 1));
  const rows = [...similarities.keys()].sort((a, b) => similarities[b]! - similarities[a]!);
  return {
    share,
    count: rows.reduce((total, row) => total + weightOf(row), 0),
    neighbours: rows.slice(0, NEIGHBOURS).map((row) => {
      const {
        trace: { place, group, step, prompt, pieces, times, fingerprint },
        token,
      } = owners[row]!;
      const isSameTrace = fingerprint === encoded.fingerprint;
      return {
        similarity: Math.min(1, similarities[row]!),
        counts: weightOf(row),
        token,
        place,
        group,
        step,
        prompt,
        pieces,
        times,
        isSameTrace,
      };
    }),
  };
}
