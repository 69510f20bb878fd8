import { groups } from "d3-array";
import { areCalls, asTurn, episodeAmong, type Episode } from "../chat/episodes";
import { isReply } from "../chat/turns";
import type { JsonObject } from "../containers/json";
import { distinctIn } from "../fields/columns";
import { keyedLeavesOf } from "../fields/leaves";
import { plainLeaf } from "../fields/plain-fields";
import { isPlainTranscript } from "./episode-format";

// One record does not show whether its first answer was a worked example, or what its task's id stands for. Several do.

interface Sampled extends Episode {
  id: unknown;
  /** The turns before the assistant's first. */
  opening: string;
  firstAnswer: string;
  /** A user speaks after the assistant's first turn, and is answered. */
  isDialogue: boolean;
}

function sampled(record: JsonObject): Sampled[] {
  const leaves = keyedLeavesOf(record);
  const episode = episodeAmong(leaves);
  if (!episode) return [];
  const { turns } = episode;
  const [first, last] = [turns.findIndex(isReply), turns.findLastIndex(isReply)];
  const asked = turns.slice(0, first);
  return [
    {
      ...episode,
      id: plainLeaf("group", leaves)?.value,
      opening: asked.some(({ role }) => role === "user") ? asked.map(asTurn).join() : "",
      firstAnswer: asTurn(turns[first]!),
      isDialogue: turns.slice(first, last).some(({ role }) => role === "user"),
    },
  ];
}

/** A worked example has one answer. Where the first answers to one opening differ, the policy wrote them. */
function startsEarly(episodes: readonly Sampled[]): boolean {
  const alike = groups(episodes, ({ opening }) => opening).map(([, same]) => same);
  return alike.some(
    (same) => same.some(({ isDialogue }) => isDialogue) && distinctIn(same.map((one) => one.firstAnswer)) > 1,
  );
}

/** A task's id makes the groups, unless the prompts show that it names each episode, or the whole data set. */
function idsMakeGroups(episodes: readonly Sampled[]): boolean {
  if (episodes.some(({ opening }) => opening === "")) return true;
  const [ids, prompts] = [distinctIn(episodes.map(({ id }) => id)), distinctIn(episodes.map(({ opening }) => opening))];
  if (prompts === 1) return true;
  if (prompts < episodes.length && ids === episodes.length) return false;
  // A simulated user words one task anew each time.
  return ids > 1 || (prompts === episodes.length && episodes.some(({ isDialogue }) => isDialogue));
}

export interface EpisodeSample {
  /** The policy's turns start before the last user turn. */
  areWhole: boolean;
  /** Where the turns are, if each record is one call of the model and repeats the calls before it. */
  callsAt: string | undefined;
  usesIds: boolean;
}

/** What a file's first records show about the turns in them. */
export function studyEpisodes(records: readonly JsonObject[]): EpisodeSample {
  const episodes = records.flatMap(sampled);
  return {
    areWhole: startsEarly(episodes) || !records.every(isPlainTranscript),
    callsAt: areCalls(episodes) ? episodes[0]!.leaf.path : undefined,
    usesIds: idsMakeGroups(episodes),
  };
}
