import { counted, excerpt, percent, percentOrUnder } from "../../common/text";
import { distinct, sum } from "../../method/statistics";
import { describeFiltered } from "../overview/filtered-dumps";
import { both, type Both, type Pair, type Pairing } from "./pairing";

/** These differ between two checkpoints' samples as a matter of course. */
const MAY_DIFFER = ["policy", "seed", "server", "device", "precision"];
const EXPOSURE_GAP = 0.1;

export interface Caution {
  kind:
    | "filtered"
    | "heads"
    | "wording"
    | "unscored"
    | "partly-scored"
    | "held-out"
    | "exposure"
    | "sampling"
    | "group-size"
    | "pairing"
    | "steps";
  text: string;
}

const isScored = ({ traces }: Pair["sides"][0]): boolean => traces.some(({ bonus }) => bonus !== null);

/** Whether bonuses can be set against each other. The very same bonuses can, whatever made them. */
export function hasOneHead(pairs: readonly Pair[]): boolean {
  return pairs
    .filter(({ sides }) => sides.every(isScored))
    .every(
      ({ sides: [a, b] }) =>
        (a.scoredWith !== null && a.scoredWith === b.scoredWith) ||
        (a.traces.length === b.traces.length && a.traces.every(({ bonus }, at) => bonus === b.traces[at]!.bonus)),
    );
}

function onHeads(pairs: readonly Pair[], labels: Both<string>): Caution[] {
  const unscored = labels.filter((_, side) => !pairs.some(({ sides }) => isScored(sides[side]!)));
  if (unscored.length > 0) {
    const text = `${unscored.length > 1 ? "Neither run is" : `${unscored[0]} is not`} scored, so bonuses are not compared.`;
    return [{ kind: "unscored", text }];
  }
  if (hasOneHead(pairs)) return [];
  const text = "The runs are not known to share one backbone and head, so their bonuses are not comparable.";
  return [{ kind: "heads", text }];
}

function onWording(pairs: readonly Pair[], labels: Both<string>): Caution[] {
  const named = labels.filter((_, side) => pairs.some(({ sides }) => sides[side]!.pay?.wordingOnly));
  if (named.length === 0) return [];
  const text = `The bonuses of ${named.length > 1 ? "both runs" : named[0]} count wording only, so a rewording looks as new as a new idea.`;
  return [{ kind: "wording", text }];
}

function onExposure(pairs: readonly Pair[], labels: Both<string>): Caution[] {
  const [a, b] = both(
    (side) =>
      sum(pairs.map(({ sides }) => sides[side].fittedOn)) /
      sum(pairs.map(({ sides }) => sides[side].traces.length - sides[side].heldOut)),
  );
  if (Math.abs(a - b) < EXPOSURE_GAP || onHeads(pairs, labels).length > 0) return [];
  const [more, less] = a > b ? labels : labels.toReversed();
  const text =
    `The head has counted ${percent(a)} of the traces of ${labels[0]} word for word, and ${percent(b)} of those of ${labels[1]}. If the head was fitted on ` +
    `${more}, that makes ${less} look more novel than it is. If not, ${more} repeats itself more.`;
  return [{ kind: "exposure", text }];
}

function onHeldOut(pairs: readonly Pair[]): Caution[] {
  const groups = pairs.flatMap(({ sides }) => sides);
  const [heldOut, all] = [sum(groups.map((group) => group.heldOut)), sum(groups.map(({ traces }) => traces.length))];
  const text =
    `Bonuses and lengths in tokens cover only ${(all - heldOut).toLocaleString("en")} of the ${counted(all, "trace")}, because the head was ` +
    "fitted on the others. Rewards and the other figures cover all of them.";
  return heldOut > 0 ? [{ kind: "held-out", text }] : [];
}

/** Of the traces that should have a score. Null for a side with none at all, which has no bonuses to mislead. */
export function unscoredShares(pairs: readonly Pair[]): Both<number | null> {
  return both((side) => {
    const groups = pairs.map(({ sides }) => sides[side]);
    const scored = sum(groups.map(({ traces }) => traces.filter(({ bonus }) => bonus !== null).length));
    return scored > 0 ? 1 - scored / sum(groups.map(({ traces, heldOut }) => traces.length - heldOut)) : null;
  });
}

function onPartlyScored(pairs: readonly Pair[], labels: Both<string>): Caution[] {
  const [a, b] = unscoredShares(pairs);
  if (a === null || b === null || a + b === 0) return [];
  const text =
    `The figures on the bonus and on entropy leave out traces that have no score: ${percentOrUnder(a)} of those of ${labels[0]}, and ` +
    `${percentOrUnder(b)} of those of ${labels[1]}. Those are usually the longest, so the rest are not a fair sample.`;
  return [{ kind: "partly-scored", text }];
}

function onSampling(pairs: readonly Pair[]): Caution[] {
  const recorded = pairs.filter(({ sides }) => sides.every(({ sampling }) => sampling));
  const differences = distinct(
    recorded.flatMap(({ sides: [a, b] }) =>
      distinct([...Object.keys(a.sampling!), ...Object.keys(b.sampling!)])
        .filter((name) => !MAY_DIFFER.includes(name))
        .map((name) => [name, ...[a, b].map(({ sampling }) => JSON.stringify(sampling![name]) ?? "none")])
        .filter(([, first, second]) => first !== second)
        .map(([name, first, second]) => `${name} ${first} and ${second}`),
    ),
  );
  if (differences.length === 0) return [];
  const text = `The runs were sampled with different settings (${excerpt(differences.join("; "), 200)}), which alone can change every figure.`;
  return [{ kind: "sampling", text }];
}

function onGroupSizes(pairs: readonly Pair[]): Caution[] {
  const uneven = pairs.filter(({ sides: [a, b] }) => a.traces.length !== b.traces.length).length;
  if (uneven === 0) return [];
  const text = `In ${counted(uneven, "pair")} of groups, the two runs have different numbers of traces. A larger group solves its prompt more often, and has equal rewards less often.`;
  return [{ kind: "group-size", text }];
}

function onPairing({ pairs, wrappers, byName }: Pairing, labels: Both<string>): Caution[] {
  const wrapping = wrappers?.map(({ before, after }) => `“${excerpt(before, 60)} … ${excerpt(after, 60)}”`);
  const acrossSteps = pairs.filter(({ sides: [a, b] }) => a.step !== null && b.step !== null && a.step !== b.step);
  const cautions: [boolean, Caution["kind"], string][] = [
    [
      wrapping !== undefined,
      "pairing",
      `The two runs wrap the same questions in different instructions: ${wrapping?.join(` in ${labels[0]}, and `)} in ${labels[1]}. Check that the task is the same.`,
    ],
    [byName, "pairing", "Groups with no prompt are paired by their names."],
    [
      acrossSteps.length > 0,
      "steps",
      `In ${counted(acrossSteps.length, "pair")} of groups, the two runs sampled the prompt at different steps.`,
    ],
  ];
  return cautions.filter(([applies]) => applies).map(([, kind, text]) => ({ kind, text }));
}

/** What a reader must know before believing a difference. */
export function cautionsOn(pairing: Pairing, labels: Both<string>, filtered: readonly string[]): Caution[] {
  const { pairs } = pairing;
  if (pairs.length === 0) return [];
  const subject = filtered.length > 1 ? "Each run" : filtered[0];
  return [
    ...(subject ? [{ kind: "filtered" as const, text: describeFiltered(subject) }] : []),
    ...[onHeads, onWording, onPartlyScored, onHeldOut, onExposure, onSampling, onGroupSizes].flatMap((on) =>
      on(pairs, labels),
    ),
    ...onPairing(pairing, labels),
  ];
}
