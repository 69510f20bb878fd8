import { join } from "node:path";
import { DEFAULT_FEATURES, fitRidge } from "../cfn/fit/ridge";
import { StateSpool } from "../cfn/fit/spool";
import { writeHead } from "../cfn/head-file";
import { UserError } from "../common/errors";
import { prepareOutput } from "../common/files";
import type { Reporter } from "../common/reporter";
import { counted } from "../common/text";
import { known } from "../merci/statistics";
import { openCheckpoint } from "../model/checkpoint";
import { takeRows } from "../model/tensor";
import { isSaturated, saturationWarning } from "../runs/notes";
import { expandInputs, importTraces } from "../traces/import";
import { encodeTraces, nameOf } from "./encode";
import type { FitRequest, Jobs } from "./protocol";
import { responseStates } from "./states";

export async function fit(request: FitRequest, reporter: Reporter, scratch: string): Promise<Jobs["fit"]["result"]> {
  const imported = await importTraces(request.inputs, request.layout ?? {}, reporter.warn);
  prepareOutput(request.out, expandInputs(request.inputs), request.force ?? false);
  const backbone = await openCheckpoint(request.model, reporter);
  const encodings = await encodeTraces(imported, backbone, reporter);
  for (const encoding of encodings) {
    if (!encoding.encoded) reporter.warn(`${nameOf(encoding)} is not counted: ${encoding.refusal}.`);
  }
  const traces = known(encodings.map(({ encoded }) => encoded));

  const spool = new StateSpool(join(scratch, "states"), backbone.architecture.shape.hidden);
  for await (const { trace, chunks } of responseStates(backbone, traces, "Reading states", reporter)) {
    for await (const { start, states } of chunks) {
      const rows = Array.from({ length: states.dims[0]! }, (_, row) => row);
      spool.add(
        takeRows(
          states,
          rows.filter((row) => trace.counted[start + row]),
        ),
      );
    }
  }
  if (spool.rows === 0) {
    throw new UserError(`${request.inputs.join(", ")} has no response tokens that this model can count.`);
  }
  if (spool.rows < spool.width) {
    reporter.warn(
      `Only ${counted(spool.rows, "token")} were counted, so nearly everything will look new to this head.`,
    );
  }

  const { seed, features: size = DEFAULT_FEATURES } = request;
  const { features, readout, priorPrecision, visitWeight } = await fitRidge(spool, { seed, features: size }, reporter);
  if (isSaturated(visitWeight)) reporter.warn(saturationWarning(visitWeight));
  const totals = { traces: traces.length, visits: spool.rows };
  await writeHead(request.out, {
    features,
    readout,
    backbone: backbone.identity,
    visited: [...new Set(traces.map((trace) => trace.fingerprint))],
    fit: { seed, ...totals, prior_precision: priorPrecision, visit_weight: Number(visitWeight.toPrecision(3)) },
  });
  return totals;
}
