import { group } from "d3-array";
import { openHead } from "../../counters/open";
import { UserError } from "../../common/errors";
import type { Reporter } from "../../common/reporter";
import { counted } from "../../common/text";
import { auditCoins } from "../../features/audit/bonuses";
import { auditCounting } from "../../features/audit/counting";
import { explainVariance, type AuditedToken } from "../../features/audit/explained";
import type { Audit, AuditResult } from "../../features/audit/report";
import { verdictOn } from "../../features/audit/verdict";
import { varianceFromCoins } from "../../features/luck/coins";
import { varianceFromHalves } from "../../features/luck/split-visits";
import { resolveSettings } from "../../method/settings";
import { known, sum } from "../../method/statistics";
import { isSaturated, saturationWarning } from "../../features/trace/wording/cautions";
import { openBackbone } from "../backbone";
import { Encoder } from "../encode";
import { backboneNameFor, checkPair, NO_POLICY_FOR_WORDS } from "../head-and-backbone";
import { AUDIT_TOKENS, type AuditRequest } from "../protocol";
import { againstReference } from "./against-reference";
import { countWordingDirectly } from "./against-wording";
import { findCandidates, type Candidate } from "./candidates";
import { chooseToPad, padUnseen } from "./farming";
import { loadTexts, testGeneralising } from "./generalising";
import { measure, specimenOf, type Measured, type Specimen } from "./measure";
import { runProbes, standInsFor, type Probing } from "./probes";
import { drawSample, MAX_TOKENS } from "./sample";
import { surprisalsOf, type Surprisals } from "./surprisal";

const ENOUGH_UNSEEN = 6;
/** The projection onto the vocabulary is slow, and a share of variance needs no more. */
const EXPLAINED_TOKENS = 6000;

function firstTokens(traces: readonly Measured[]): Measured[] {
  let tokens = 0;
  return traces.filter(({ sequence }) => (tokens += sequence.ids.length) - sequence.ids.length < EXPLAINED_TOKENS);
}

function tokensOf({ sequence, measurement }: Measured, surprisals: Surprisals): AuditedToken[] {
  return measurement.inverseCounts.flatMap((u, position) =>
    u === null
      ? []
      : [{ u, position, id: sequence.ids[position]!, surprisal: surprisals.of.get(sequence)?.[position] ?? null }],
  );
}

/** Measures whether a head counts, on a sample whose size does not follow the corpus. */
export async function audit(request: AuditRequest, reporter: Reporter): Promise<AuditResult> {
  const { tokens: budget = AUDIT_TOKENS, seed = 0 } = request;
  const settings = resolveSettings(request.settings);
  const head = await openHead(request);
  const backbone = await openBackbone(backboneNameFor(request, head), request, reporter);
  checkPair(request.head, head, backbone, reporter);
  const wordingOnly = "wordingOnly" in backbone;
  if (wordingOnly && request.policy !== undefined) throw new UserError(NO_POLICY_FOR_WORDS);
  const encoder = new Encoder(backbone, "is left out", reporter, request);
  const candidates = await findCandidates(request, head, encoder, reporter);
  encoder.sumUp();
  const drawn = drawSample(candidates, budget, seed);
  if (wordingOnly && drawn.unseen.length < ENOUGH_UNSEEN) {
    candidates.close();
    throw new UserError(
      `The audit of a head that counts wording needs at least ${ENOUGH_UNSEEN} traces that it has not seen. ` +
        "It cannot make stand-ins for them, because a seen response has the same wording after any prompt.",
    );
  }
  const load = (all: Candidate[]): Promise<Specimen[]> =>
    Promise.all(all.map(async (one) => specimenOf(await one.load(), one)));
  const specimens = await load([...drawn.seen, ...drawn.unseen]);
  const texts = await loadTexts(candidates.seen, seed);
  const toPad = chooseToPad(candidates, settings, budget, seed);
  const againstWording = wordingOnly && (await countWordingDirectly(specimens, candidates.seen));
  candidates.close();

  const scorerChoice = { stateSource: await backbone.load(), counter: await head.load() };
  const probing: Probing = {
    budget,
    encoder: new Encoder(backbone, "", { ...reporter, warn: () => {} }, request),
    measure: (some, stage) => measure(some, stage, scorerChoice, reporter),
  };
  const measured = await probing.measure(specimens, "Reading the sample");
  const [seen, unseen] = [measured.slice(0, drawn.seen.length), measured.slice(drawn.seen.length)];
  const standIns = unseen.length < ENOUGH_UNSEEN ? await standInsFor(seen, probing) : [];
  const { probes, changes } = await runProbes(seen, unseen, probing, settings);
  const generalising = await testGeneralising(texts, probing);
  const tried = await padUnseen(toPad, { ...scorerChoice, encoder: probing.encoder }, reporter);
  await Promise.all([scorerChoice.stateSource.release(), scorerChoice.counter.release()]);

  reporter.progress({ stage: "Counting directly" });
  const queried = againstWording
    ? againstWording({ seen, unseen })
    : await againstReference({ seen, unseen, "stand-in": standIns }, candidates, head.width);
  const among = unseen.length < ENOUGH_UNSEEN ? "seen" : "unseen";
  const explained = firstTokens(among === "seen" ? seen : unseen);
  const surprisals = await surprisalsOf(explained, backbone, request, reporter);
  const tokens = explained.flatMap((trace) => tokensOf(trace, surprisals));
  const alike = group(measured, ({ sequence: { candidate } }) => `${candidate.prompt} ${candidate.times > 0}`);
  const cut = specimens.filter(({ candidate }) => candidate.tokens > MAX_TOKENS).length;

  const visits = Math.round(sum(candidates.seen.map(({ tokens, times }) => tokens * times)) / candidates.share);
  const findings: Omit<Audit, "verdict"> = {
    head: head.identity.name,
    model: backbone.identity.name,
    ...(wordingOnly && { wording_only: true }),
    sample: {
      seen_traces: seen.length,
      unseen_traces: unseen.length,
      stand_ins: standIns.length,
      visits,
      sampled_visits: wordingOnly
        ? visits
        : sum(drawn.seen.map(({ tokens, times }) => Math.min(tokens, MAX_TOKENS) * times)),
    },
    notes: [
      ...candidates.notes,
      ...(standIns.length > 0
        ? [
            "There were too few unseen traces, so the audit made stand-ins by putting seen responses after other prompts. Later rollouts of the same prompts would make a better test.",
          ]
        : []),
      ...(cut > 0
        ? [`The audit read only the first ${counted(MAX_TOKENS, "token")} of ${counted(cut, "longer trace")}.`]
        : []),
      ...(isSaturated(head.fit?.visitWeight) ? [saturationWarning(head.fit!.visitWeight)] : []),
    ],
    counting: auditCounting(queried),
    changes,
    generalising,
    coin_noise: auditCoins(
      [...alike.values()].map((traces) => traces.map(({ measurement }) => measurement)),
      [...unseen, ...standIns].map(({ measurement }) => measurement),
      head.coins,
      settings,
    ),
    probes,
    explained: {
      among,
      ...explainVariance(
        tokens,
        head.coins > 0
          ? varianceFromCoins(
              tokens.map(({ u }) => u),
              head.coins,
            )
          : sum(
              explained.map(
                ({ measurement }) => varianceFromHalves(measurement) * known(measurement.inverseCounts).length,
              ),
            ) / tokens.length,
      ),
      surprisal_of: surprisals.model,
    },
  };
  return { audit: { ...findings, verdict: verdictOn(findings) }, tried };
}
