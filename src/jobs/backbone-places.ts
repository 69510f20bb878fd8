/** A head that was fitted with --alone records only the end of its backbone's path. This machine remembers the rest. */
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fingerprint } from "../common/digest";
import { cacheFolder, writeAtomically } from "../common/files";
import { endOfShortPath, shortPath } from "../common/short-path";
import { known } from "../method/statistics";
import type { ModelDescription } from "../model/description";

type Identity = ModelDescription["identity"];

const memoOf = (backbone: Identity): string => join(cacheFolder("backbones"), fingerprint(backbone.fingerprint));

export async function rememberBackbone(backbone: Identity): Promise<void> {
  if (shortPath(backbone.name) === backbone.name) return;
  try {
    mkdirSync(cacheFolder("backbones"), { recursive: true, mode: 0o700 });
    await writeAtomically(memoOf(backbone), backbone.name);
  } catch {
    // Without the cache, the user is asked to name the backbone.
  }
}

/** What opens the backbone that a head records. A shortened path is looked for where it was, and beside the head. */
export function findBackbone(backbone: Identity, head: string): string | undefined {
  const end = endOfShortPath(backbone.name);
  if (end === null) return backbone.name;
  const remembered = existsSync(memoOf(backbone)) ? readFileSync(memoOf(backbone), "utf8") : null;
  return known([remembered, join(dirname(head), end)]).find(existsSync);
}
