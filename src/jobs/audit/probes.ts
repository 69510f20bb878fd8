import { auditChanges, probeOf } from "../../features/audit/bonuses";
import type { ChangeAudit, Probe } from "../../features/audit/report";
import { REWRITES, type ProbeName, type Text } from "../../features/audit/rewrites";
import type { Measurement } from "../../method/filters";
import type { Settings } from "../../method/settings";
import { known } from "../../method/statistics";
import type { Encoder } from "../encode";
import { specimenOf, type Measured, type Specimen } from "./measure";

const FEWEST = 6;
/** Of the budget, for each kind of change. */
const SHARE = 0.15;

export interface Probing {
  encoder: Encoder;
  budget: number;
  measure: (specimens: Specimen[], stage: string) => Promise<Measured[]>;
}

const textOf = ({ prompt, pieces }: Specimen): Text => ({ prompt, response: pieces.join("") });
const promptOf = ({ sequence }: Measured): string => sequence.candidate.prompt;

/** Those of the seen traces that `change` makes something of, each with what it became. */
async function changed(
  seen: readonly Measured[],
  change: (trace: Measured) => { text: Text; prompt: string } | null,
  stage: string,
  { encoder, budget, measure }: Probing,
): Promise<[before: Measured, after: Measured][]> {
  const [originals, specimens]: [Measured[], Specimen[]] = [[], []];
  // One of each prompt before a second of any.
  const turnOf = (trace: Measured): number =>
    seen.filter((other) => promptOf(other) === promptOf(trace)).indexOf(trace);
  let tokens = 0;
  for (const trace of seen.toSorted((a, b) => turnOf(a) - turnOf(b))) {
    if (originals.length >= FEWEST && tokens >= SHARE * budget) break;
    // A mask would not fit the changed text.
    const isMasked = trace.sequence.counted.slice(0, -1).includes(false);
    const result = isMasked ? null : change(trace);
    const encoded = result && (await encoder.encode({ trace: { group: "", ...result.text }, place: "" })).encoded;
    if (!encoded?.counted.includes(true)) continue;
    originals.push(trace);
    specimens.push(specimenOf(encoded, { ...trace.sequence.candidate, prompt: result!.prompt, times: 0 }));
    tokens += encoded.ids.length;
  }
  return (await measure(specimens, stage)).map((after, place) => [originals[place]!, after]);
}

/** Seen responses after other prompts: states that the head cannot have met, in text that is as usual as its own. */
export async function standInsFor(seen: readonly Measured[], probing: Probing): Promise<Measured[]> {
  const elsewhere = (trace: Measured): { text: Text; prompt: string } => {
    const place = seen.indexOf(trace);
    const other = [...seen.slice(place), ...seen].find((one) => promptOf(one) !== promptOf(trace));
    const { response } = textOf(trace.sequence);
    return {
      text: { prompt: other?.sequence.prompt ?? "Continue.\n", response },
      prompt: other ? promptOf(other) : "",
    };
  };
  return (await changed(seen, elsewhere, "Reading stand-ins for unseen traces", probing)).map(([, after]) => after);
}

export async function runProbes(
  seen: readonly Measured[],
  unseen: readonly Measured[],
  probing: Probing,
  settings: Settings,
): Promise<{ probes: Probe[]; changes: ChangeAudit }> {
  const pairs: [ProbeName, [Measured, Measured][]][] = [];
  for (const [name, rewrite] of REWRITES) {
    const change = (trace: Measured): { text: Text; prompt: string } | null => {
      const [before, text] = [textOf(trace.sequence), rewrite(textOf(trace.sequence))];
      return text.response === before.response ? null : { text, prompt: promptOf(trace) };
    };
    pairs.push([name, await changed(seen, change, `Changing the ${name}`, probing)]);
  }
  const changes = auditChanges(
    pairs.flatMap(([, found]) => found.map(([before, after]) => [before.measurement, after.measurement])),
  );
  // Each other solution meets another of its prompt's seen traces, so that no one trace decides the result.
  const against = (others: readonly Measured[]): [Measured, Measured][] =>
    others.flatMap((other): [Measured, Measured][] => {
      const siblings = seen.filter((trace) => promptOf(trace) === promptOf(other));
      const turn = others.filter((trace) => promptOf(trace) === promptOf(other)).indexOf(other);
      const before = siblings[(turn + 1) % siblings.length];
      return before && before !== other ? [[before, other]] : [];
    });
  pairs.push(["unseen-solution", against(unseen)]);
  const measurements = (pair: [Measured, Measured]): [Measurement, Measurement] => [
    pair[0].measurement,
    pair[1].measurement,
  ];
  if (pairs.at(-1)![1].length === 0) pairs.push(["seen-solution", against(seen)]);
  return { changes, probes: known(pairs.map(([name, found]) => probeOf(name, found.map(measurements), settings))) };
}
