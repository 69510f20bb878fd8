import { getHFHubCachePath, getRepoFolderName } from "@huggingface/hub";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, relative } from "node:path";
import { UserError } from "../../common/errors";
import { readJsonFile, writeAtomically } from "../../common/files";
import type { Reporter } from "../../common/reporter";
import { architectureOf } from "../architectures";
import { ADAPTER_CONFIG, ADAPTER_WEIGHTS } from "../lora";
import { shardsOf, WEIGHTS_FILE, WEIGHTS_INDEX } from "../weights";
import { describeFile, HubUnreachable, isOffline, type RemoteFile } from "./client";
import { downloadBlob } from "./download";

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

  constructor(
    private readonly model: string,
    private readonly wanted: Wanted,
    private readonly reporter: Reporter,
  ) {
    // Python expands a tilde that the shell did not.
    const cache = getHFHubCachePath().replace(/^~(?=[/\\])/, homedir());
    this.root = join(cache, getRepoFolderName({ name: model, type: "model" }));
  }

  /** The snapshot that `main` last pointed to, if all that is wanted is there. */
  wholeSnapshot(): string | null {
    const ref = join(this.root, "refs", "main");
    if (!existsSync(ref)) return null;
    const folder = join(this.root, "snapshots", readFileSync(ref, "utf8").trim());
    const index = join(folder, WEIGHTS_INDEX);
    const weights = existsSync(index) ? shardsOf(index) : [WEIGHTS_FILE];
    const needed = existsSync(join(folder, ADAPTER_CONFIG))
      ? [ADAPTER_WEIGHTS]
      : ["config.json", "tokenizer.json", ...(this.wanted === "weights" ? weights : [])];
    return needed.every((name) => existsSync(join(folder, name))) ? folder : null;
  }

  async update(): Promise<string> {
    const config =
      (await describeFile(this.model, "main", "config.json")) ??
      (await describeFile(this.model, "main", ADAPTER_CONFIG));
    if (!config) throw new UserError(`${this.model} is not a folder, and the hub has no such model. Check the name.`);
    const folder = join(this.root, "snapshots", config.commit);
    const fetchFile = async (name: string): Promise<boolean> => {
      if (existsSync(join(folder, name))) return true;
      const file = await describeFile(this.model, config.commit, name);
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
    if (this.wholeSnapshot() !== folder) {
      mkdirSync(join(this.root, "refs"), { recursive: true });
      await writeAtomically(join(this.root, "refs", "main"), config.commit);
    }
    return folder;
  }

  private async store(file: RemoteFile, name: string, pointer: string): Promise<void> {
    const blob = join(this.root, "blobs", file.etag);
    for (const path of [blob, pointer]) mkdirSync(dirname(path), { recursive: true });
    if (!existsSync(blob)) {
      const stage = `Downloading ${name} of ${this.model}`;
      const total = Math.ceil((file.size ?? 0) / MEGABYTE);
      await downloadBlob(file, blob, (bytes) =>
        this.reporter.progress(total > 1 ? { stage, done: Math.ceil(bytes / MEGABYTE), total, unit: "MB" } : { stage }),
      );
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

/** The folder of a hub model's newest snapshot, downloaded as far as needed. */
export async function fetchSnapshot(model: string, reporter: Reporter, wanted: Wanted = "weights"): Promise<string> {
  const cached = new CachedModel(model, wanted, reporter);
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
