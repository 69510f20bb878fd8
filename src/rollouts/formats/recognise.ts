import { UserError } from "../../common/errors";
import { remedy } from "../../common/remedies";
import { excerpt } from "../../common/text";
import { describeEpisode, episodeShaper } from "./episode-format";
import { studyEpisodes } from "./episode-sample";
import { NATIVE_FORMAT } from "./known-formats";
import type { JsonObject } from "../containers/json";
import type { RecordLayout, LayoutOptions } from "./record-layout";
import { entry, keyForm } from "../fields/paths";
import type { Note } from "./quirks";
import { keyedLeavesOf } from "../fields/leaves";
import { namedResponses } from "../fields/suggest";
import { episodeAmong, rivalEpisodes } from "../chat/episodes";
import { isReply, withReasoning } from "../chat/turns";

/** The kind of the UserError that `--field` paths would mend. */
export const NEEDS_FIELDS = "needs-fields";

const REASONING_KEYS = ["reasoning_content", "reasoning", "thinking"];

/** In our own format `response` is the response, but the user should hear of what may have been meant. */
function noteOverlooked(record: JsonObject, rivals: string[], options: LayoutOptions, note: Note): void {
  const response = entry(record, "response");
  if (typeof response !== "string" || "inverse_counts" in record) return;
  if (rivals[0])
    note([
      `the responses are read from "response", and not from "${rivals[0]}". To read that field, `,
      remedy("fields", [["response", rivals[0]]]),
    ]);
  const episode = "merci" in record ? undefined : episodeAmong(keyedLeavesOf(record));
  const isPart = episode && episode.turns.filter(isReply).length > 1 && episode.text.includes(response.trim());
  if (isPart && response.length < episode.text.length) {
    const path = excerpt(episode.leaf.path, 60);
    note([
      `"response" holds only a part of the episode in "${path}". To read it all, `,
      remedy("fields", [["response", path]]),
    ]);
  }
  const apart = REASONING_KEYS.find((key) => withReasoning(response, entry(record, key)) !== response);
  if (apart && !options.fields?.["reasoning"]) {
    note([
      `"${apart}" is not part of the responses. To put it before them, `,
      remedy("fields", [["reasoning", apart]]),
    ]);
  }
}

/** The first layout that fits a record. `implied` is the format that the kind of file suggests. */
export function recognise(
  { record, format: implied }: { record: JsonObject; format?: string | undefined },
  candidates: readonly RecordLayout[],
  { path, options, note }: { path: string; options: LayoutOptions; note: Note },
): RecordLayout | undefined {
  const preferred = candidates.filter(({ format }) => format.name === implied);
  const layout = [...preferred, ...candidates].find((candidate) => candidate.recognises(record));
  if (!layout || candidates.length === 1) return layout;

  const { format } = layout;
  const own = format.name === "chat" ? "messages[-1]" : format.paths.response;
  const named = namedResponses(record);
  const ownText = named.find((one) => keyForm(one.path) === own)?.text;
  const rivals = named
    .filter((one) => keyForm(one.path) !== own && one.text !== ownText)
    .map((one) => one.path)
    .concat(format.name === "chat" ? rivalEpisodes(keyedLeavesOf(record), "messages") : [])
    .map((path) => excerpt(path, 60));
  if (format === NATIVE_FORMAT) noteOverlooked(record, rivals, options, note);
  if (format.isLoose && rivals.length > 0) {
    throw new UserError(
      [
        `${path} may have its responses in ${[own, ...rivals].join(" or in ")}. `,
        remedy("formatOrResponse", format.name, rivals),
        ".",
      ],
      NEEDS_FIELDS,
    );
  }
  return layout;
}

/** The layout of a file of conversations, once its first records have been seen. The first of them gave `layout`. */
export function reconsider(
  layout: RecordLayout,
  records: readonly JsonObject[],
  candidates: readonly RecordLayout[],
  { path, options, note }: { path: string; options: LayoutOptions; note: Note },
): RecordLayout {
  const episodes = candidates.find(({ format }) => format.name === "episode");
  const first = episodes && records.find((record) => episodes.recognises(record));
  if (!first) return layout;
  const { areWhole, callsAt, usesIds } = studyEpisodes(records);
  if (layout !== episodes && (!areWhole || callsAt !== undefined)) return layout;
  if (callsAt !== undefined && options.format === undefined) {
    const turns = excerpt(callsAt, 60);
    throw new UserError(
      [
        `${path} has records that repeat the turns of earlier ones in "${turns}", so we cannot tell what one rollout is. ` +
          `To read the last turn of each, `,
        remedy(
          "fields",
          [
            ["response", `${turns}[-1]`],
            ["messages", turns],
          ],
          " with ",
        ),
        ".",
      ],
      NEEDS_FIELDS,
    );
  }
  note(describeEpisode(first, usesIds, options.fields));
  return episodes.reshapedBy(episodeShaper(usesIds));
}
