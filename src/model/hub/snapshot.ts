import { getHFHubCachePath, getRepoFolderName } from "@huggingface/hub";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, relative } from "node:path";
import { UserError } from "../../common/errors";
import { isFolder, readJsonFile, writeAtomically } from "../../common/files";
import type { Reporter } from "../../common/reporter";
import { architectureOf } from "../architectures";
import { ADAPTER_CONFIG, ADAPTER_WEIGHTS } from "../lora";
import { shardsOf, WEIGHTS_FILE, WEIGHTS_INDEX } from "../weights";
import { describeFile, HubUnreachable, isOffline, type RemoteFile } from "./client";
import { downloadBlob } from "./download";
import { isCommit, nameOf, type HubName } from "./name";
import { RateLimited, withinRateLimit } from "./rate-limit";

const SMALL_FILES = [
  "tokenizer.json",
  "tokenizer_config.json",
  "special_tokens_map.json",
  "chat_template.jinja",
  "generation_config.json",
];
const MEGABYTE = 1e6;

/** A model that runs on a server needs only its description. */
export type Wanted = "weights" | "description";

/** One model's folder in the cache that Python's huggingface_hub uses too. */
class CachedModel {
  readonly root: string;
  private readonly model: string;
  private readonly revision: string;

  constructor(
    private readonly name: HubName,
    private readonly wanted: Wanted,
    private readonly reporter: Reporter,
  ) {
    [this.model, this.revision] = [name.model, name.revision ?? "main"];
    // Python expands a tilde that the shell did not.
    const cache = getHFHubCachePath().replace(/^~(?=[/\\])/, homedir());
    this.root = join(cache, getRepoFolderName({ name: this.model, type: "model" }));
  }

  /** The snapshot that the revision last pointed to, if all that is wanted is there. */
  wholeSnapshot(): string | null {
    const ref = join(this.root, "refs", this.revision);
    const commit = isCommit(this.revision)
      ? this.revision
      : existsSync(ref) && !isFolder(ref) && readFileSync(ref, "utf8").trim();
    if (!commit) return null;
    const folder = join(this.root, "snapshots", commit);
    const index = join(folder, WEIGHTS_INDEX);
    const weights = existsSync(index) ? shardsOf(index) : [WEIGHTS_FILE];
    const needed = existsSync(join(folder, ADAPTER_CONFIG))
      ? [ADAPTER_WEIGHTS]
      : ["config.json", "tokenizer.json", ...(this.wanted === "weights" ? weights : [])];
    return needed.every((name) => existsSync(join(folder, name))) ? folder : null;
  }

  async update(): Promise<string> {
    const config =
      (await this.describe(this.revision, "config.json")) ?? (await this.describe(this.revision, ADAPTER_CONFIG));
    if (!config) {
      const what = this.name.revision === undefined ? "model" : "model or revision";
      throw new UserError(`${nameOf(this.name)} is not a folder, and the hub has no such ${what}. Check the name.`);
    }
    // A mirror that has only one revision may answer with that.
    if (isCommit(this.revision) && config.commit !== this.revision) {
      throw new HubUnreachable(`the hub answers with another commit, ${config.commit}`);
    }
    const folder = join(this.root, "snapshots", config.commit);
    const fetchFile = async (name: string): Promise<boolean> => {
      if (existsSync(join(folder, name))) return true;
      const file = await this.describe(config.commit, name);
      if (file) await this.store(file, name, join(folder, name));
      return file !== null;
    };

    if ((await fetchFile("config.json")) && this.wanted === "weights") {
      // Refuse now what would be refused after gigabytes.
      architectureOf(readJsonFile(join(folder, "config.json")), this.model);
    }
    if (await fetchFile(ADAPTER_CONFIG)) await fetchFile(ADAPTER_WEIGHTS);
    for (const name of SMALL_FILES) await fetchFile(name);
    if (this.wanted === "weights" && !(await fetchFile(WEIGHTS_FILE)) && (await fetchFile(WEIGHTS_INDEX))) {
      for (const shard of shardsOf(join(folder, WEIGHTS_INDEX))) await fetchFile(shard);
    }
    // Last, so that an unfinished update leaves the older snapshot in use; and only if needed: a cache may be read-only.
    if (!isCommit(this.revision) && this.wholeSnapshot() !== folder) {
      const ref = join(this.root, "refs", this.revision);
      mkdirSync(dirname(ref), { recursive: true });
      await writeAtomically(ref, config.commit);
    }
    return folder;
  }

  private describe(revision: string, name: string): Promise<RemoteFile | null> {
    return this.patiently(() => describeFile(this.model, revision, name));
  }

  /** A 429 is waited out, unless there is a cached copy to use instead. */
  private async patiently<Result>(attempt: () => Promise<Result>): Promise<Result> {
    try {
      return await (this.wholeSnapshot() ? attempt() : withinRateLimit(attempt, this.reporter));
    } catch (error) {
      throw error instanceof RateLimited ? new HubUnreachable(`the hub answers ${error.message}`) : error;
    }
  }

  private async store(file: RemoteFile, name: string, pointer: string): Promise<void> {
    const blob = join(this.root, "blobs", file.etag);
    for (const path of [blob, pointer]) mkdirSync(dirname(path), { recursive: true });
    if (!existsSync(blob)) {
      const stage = `Downloading ${name} of ${this.model}`;
      const total = Math.ceil((file.size ?? 0) / MEGABYTE);
      const onBytes = (bytes: number): void =>
        this.reporter.progress(total > 1 ? { stage, done: Math.ceil(bytes / MEGABYTE), total, unit: "MB" } : { stage });
      await this.patiently(() => downloadBlob(file, blob, onBytes));
    }
    rmSync(pointer, { force: true });
    try {
      symlinkSync(relative(dirname(pointer), blob), pointer);
    } catch {
      // Windows allows links only in developer mode. Python moves the blob there too.
      if (!existsSync(pointer)) renameSync(blob, pointer);
    }
  }
}

/** The folder of a hub model's snapshot, downloaded as far as needed. It is named after its commit. */
export async function fetchSnapshot(name: HubName, reporter: Reporter, wanted: Wanted = "weights"): Promise<string> {
  const model = nameOf(name);
  const cached = new CachedModel(name, wanted, reporter);
  let obstacle = "HF_HUB_OFFLINE is set";
  if (!isOffline()) {
    try {
      reporter.progress({ stage: `Looking up ${model}` });
      return await cached.update();
    } catch (error) {
      if (!(error instanceof UserError) || !(error instanceof HubUnreachable || cached.wholeSnapshot())) throw error;
      obstacle = error.message;
    }
  }
  const folder = cached.wholeSnapshot();
  if (!folder) {
    throw new UserError(
      `${model} is not a folder and is not in the hub cache, and ${obstacle}. Go online, or name a checkpoint folder.`,
    );
  }
  if (!isOffline()) reporter.warn(`Using the cached copy of ${model}: ${obstacle}`);
  return folder;
}
