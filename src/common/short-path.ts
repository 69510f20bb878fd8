/** A report or a head is passed on, and a whole path would tell its reader of the user's account and folders. */

const WHOLE_PATH = /^(?:file:|[a-z]:|~[\w-]*|\.\.)?[/\\]/i;
const PATH_IN_SENTENCE = /(?<=^|[\s"'“(=[])(?:file:\/\/|[a-z]:|~[\w-]*|\\)?(?:[/\\][^\s"'”),/\\]+){2,}/gi;
/** Every run has folders with these names, so they say little without the folder above. */
const USUAL_FOLDER = /^(?:actor|huggingface|lora_adapter|snapshots|[\da-f]{40}|checkpoint-\d+|global_step_\d+)$/;
const CUT = "…/";

/** The end of a whole path, as "…/Qwen2.5-7B". Any other name, such as one on the hub, stays as it is. */
export function shortPath(name: string): string {
  if (!WHOLE_PATH.test(name)) return name;
  const parts = name.split(/[/\\]/).filter(Boolean);
  const named = parts.findLastIndex((part) => !USUAL_FOLDER.test(part));
  return CUT + parts.slice(Math.max(0, named)).join("/");
}

/** What `shortPath` left of a path; null for a name that it did not cut. */
export const endOfShortPath = (name: string): string | null => (name.startsWith(CUT) ? name.slice(CUT.length) : null);

/** For our own messages. A path with a space in it is only recognised whole if it is among `known`. */
export function withShortPaths(sentence: string, known: readonly string[] = []): string {
  return known
    .reduce((text, path) => text.split(path).join(shortPath(path)), sentence)
    .replace(PATH_IN_SENTENCE, shortPath);
}
