import { realpathSync, statSync } from "node:fs";
import { join, resolve, sep } from "node:path";
import { UserError } from "../../common/errors";

/** The folders that the server may read. A path is judged by where it really leads, through any links. */
export class AllowedFolders {
  readonly paths: string[];
  private readonly real: string[];

  constructor(folders: readonly string[]) {
    this.paths = folders.map((folder) => resolve(folder));
    this.real = this.paths.map((folder) => join(realpathSync.native(folder), sep));
  }

  readonly mayRead = (path: string): boolean => {
    try {
      const [real, kind] = [realpathSync.native(path), statSync(path)];
      // Reading a pipe would never end.
      return (kind.isFile() || kind.isDirectory()) && this.real.some((folder) => join(real, sep).startsWith(folder));
    } catch {
      return false;
    }
  };

  /** The whole path. The error is the same for a missing file, so that it tells nothing of what lies outside. */
  find(path: string): string {
    const found = this.paths.map((folder) => resolve(folder, path)).find(this.mayRead);
    if (found) return found;
    throw new UserError(
      `${path} does not exist, or lies outside the folders that this server may read: ${this.paths.join(", ")}. ` +
        "A link counts as where it leads.",
    );
  }
}
