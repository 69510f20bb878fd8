/** `explain` prints traces in the order of the run, and works them out by group. These hold the lines in between. */
import { ScratchFile, type Extent } from "../../../common/scratch";
import { DECIDED, DECISIONS } from "../decisions";
import { judgedSurvey } from "../../table/survey";
import type { Settings } from "../../../method/settings";
import { marksOf } from "../wording/cautions";
import { rightRuleOf } from "../../../runs/outcome/decide";
import { tracesInOrder, type GroupOutline, type Run } from "../../../runs/run";
import { Summaries } from "../../../runs/summaries";
import { asTerminalText } from "../../../common/escape";
import { traceAsJson } from "./explain-json";

const BYTES_A_WRITE = 2 ** 18;
const QUOTED = DECISIONS.map((decision) => Buffer.from(`"${decision}",`));
const LONGEST_QUOTED = Math.max(...QUOTED.map(({ length }) => length));

/** Gives `linesOf` each group once. A trace's text waits on disk while its turn has not come. */
export function* inRunOrder(run: Run, linesOf: (group: GroupOutline) => string[]): Generator<string, void, void> {
  const [file, waiting] = [new ScratchFile(), new Map<number, Extent>()];
  try {
    for (const [index, group] of tracesInOrder(run)) {
      if (index === group.members[0])
        linesOf(group).forEach((text, at) => waiting.set(group.members[at]!, file.add(text)));
      yield file.read(waiting.get(index)!).toString();
      waiting.delete(index);
    }
  } finally {
    file.close();
  }
}

/** Writes the items of a JSON list, and gives where they end. Most tokens are in long runs of one decision. */
function writeDecisions(packed: Uint8Array, out: Buffer, start: number, runs: readonly Buffer[]): number {
  let end = start;
  for (let token = 0; token < packed.length;) {
    const decision = packed[token]!;
    const { length } = QUOTED[decision]!;
    const run = runs[decision]!;
    let bytes = 0;
    while (token < packed.length && packed[token] === decision && bytes < run.length) {
      bytes += length;
      token++;
    }
    if (bytes > 64) out.set(run.subarray(0, bytes), end);
    else for (let at = 0; at < bytes; at++) out[end + at] = run[at]!;
    end += bytes;
  }
  return Math.max(start, end - 1);
}

/** The lines of `explain --json`, from one reading of the run. Each token's decision waits on disk, as a byte. */
export class JsonLines {
  private readonly file = new ScratchFile();
  readonly summaries = new Summaries(DECIDED, ({ decisions, ...survey }) => ({
    survey,
    extents: decisions.map((packed) => packed && this.file.add(packed)),
  }));

  *chunks(run: Run, settings: Settings): Generator<Uint8Array> {
    const runs = QUOTED.map((quoted) => Buffer.alloc(64 * quoted.length, quoted));
    const rule = rightRuleOf(run, settings);
    let [out, end] = [Buffer.alloc(0), 0];
    for (const [index, group] of tracesInOrder(run)) {
      const { survey: scanned, extents } = this.summaries.of(run, group, settings);
      const survey = judgedSurvey(scanned, rule);
      const place = group.members.indexOf(index);
      const extent = extents[place];
      const line = `${asTerminalText(JSON.stringify(traceAsJson(survey.traces[place]!, group, marksOf(survey.facts, run), extent && [])))}\n`;
      const bytes = 3 * line.length + LONGEST_QUOTED * (extent?.length ?? 0);
      if (end + bytes > out.length) {
        yield out.subarray(0, end);
        [out, end] = [Buffer.allocUnsafe(BYTES_A_WRITE + bytes), 0];
      }
      // Inside a string the quotes would be escaped, so this can only be the key.
      const gap = line.indexOf(',"decisions":[') + ',"decisions":['.length;
      if (extent) end = writeDecisions(this.file.read(extent), out, end + out.write(line.slice(0, gap), end), runs);
      end += out.write(extent ? line.slice(gap) : line, end);
    }
    yield out.subarray(0, end);
  }
}
