/** vLLM's `extract_hidden_states`: it writes the chosen layers of a prompt to a file, and replies with that file's path. */
import { median, range } from "d3-array";
import { execFile } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { promisify } from "node:util";
import { z } from "zod";
import { UserError } from "../../common/errors";
import { SILENT } from "../../common/reporter";
import type { Checkpoint } from "../checkpoint";
import { loadFinalNorm, middleLayerOf } from "../forward/stage";
import { openLocalStates } from "../local-states";
import { openSafetensors, readBytes, readTensor } from "../tensor/safetensors";
import { allRows, stackRows, type Tensor } from "../tensor/tensor";
import type { Client } from "./client";
import { Refusal } from "./failures";
import type { ServedModel } from "./served-model";

const WRITING_LIMIT_S = 600;
/** For the median token. bf16 gives about a fifth of this, and a neighbouring layer several times as much. */
const LARGEST_ERROR = 0.08;

const reply = z.object({ kv_transfer_params: z.object({ hidden_states_path: z.string().nullish() }).nullish() });

/** A row for each token. */
export type Layers = Record<"middle" | "final", Float32Array[]>;

async function askForFile(client: Client, served: ServedModel, ids: readonly number[]): Promise<string | undefined> {
  const answer = await client.json("/v1/completions", { model: served.id, prompt: ids, max_tokens: 1 }, reply);
  return answer.kv_transfer_params?.hidden_states_path ?? undefined;
}

/** [tokens, layers, hidden]. The server names the path, so the file is deleted only once it proves to hold these ids. */
async function takeFile(client: Client, path: string | undefined, ids: readonly number[]): Promise<Tensor> {
  if (path === undefined) throw new UserError(`${client.address} has stopped extracting states. Check its log.`);
  const [lock, shown] = [`${path}.lock`, client.quote(path)];
  if (!path.startsWith("/") || !existsSync(lock)) {
    throw new UserError(
      `${client.address} wrote its states to ${shown}, which is not on this machine. Run this on the server's machine, ` +
        "or set its shared_storage_path to a folder that both see. Leave its use_synchronization_lock on.",
    );
  }
  // The reply comes before the file is written, and Node has no flock of its own.
  await promisify(execFile)("flock", ["--shared", "--timeout", String(WRITING_LIMIT_S), lock, "true"]);
  const { tensors } = openSafetensors(path);
  const [states, tokens] = [tensors.get("hidden_states"), tensors.get("token_ids")];
  if (!states || !tokens || !readBytes(tokens).equals(new Uint8Array(BigInt64Array.from(ids, BigInt).buffer))) {
    throw new UserError(`${shown} does not hold the states that ${client.address} was asked for. Check its log.`);
  }
  const taken = readTensor(states);
  for (const file of [path, lock]) rmSync(file);
  return taken;
}

/** Whether the server was started with `extract_hidden_states`. Only asking for a completion shows that. */
export async function extractsStates(client: Client, served: ServedModel): Promise<boolean> {
  if (served.software !== "vllm") return false;
  const path = await askForFile(client, served, [0]).catch((error: unknown) => {
    if (!(error instanceof Refusal)) throw error;
    return undefined;
  });
  if (path !== undefined) await takeFile(client, path, [0]);
  return path !== undefined;
}

function errorOf(theirs: readonly Float32Array[], ours: readonly Tensor[]): number {
  const relative = (row: Float32Array, token: number): number =>
    Math.hypot(...row.map((value, axis) => value - theirs[token]![axis]!)) / Math.hypot(...row);
  return median(ours.flatMap(allRows), relative) ?? Infinity;
}

export interface Extractor {
  /** As the server gave them, so that their digits show its precision. */
  probed: Tensor;
  fetch(ids: readonly number[]): Promise<Layers>;
  release(): Promise<void>;
}

/** The server does not say which layers it gives, so `probe` is also run here, and the two are compared. */
export async function openExtractor(
  client: Client,
  served: ServedModel,
  checkpoint: Checkpoint,
  probe: readonly number[],
): Promise<Extractor> {
  const { layers, hidden } = checkpoint.architecture.shape;
  const refuse = (problem: string): UserError =>
    new UserError(
      `${client.address} ${problem}. Serve ${checkpoint.identity.name}, with eagle_aux_hidden_state_layer_ids set to ` +
        `[${middleLayerOf(checkpoint.architecture) + 1}, ${layers}].`,
    );
  async function fetchRaw(ids: readonly number[]): Promise<Tensor> {
    const states = await takeFile(client, await askForFile(client, served, ids), ids);
    if (states.dims.join() === [ids.length, 2, hidden].join()) return states;
    throw refuse(`gives states of the shape [${states.dims.join(", ")}], and not two layers that are ${hidden} wide`);
  }
  const probed = await fetchRaw(probe);
  const norm = await loadFinalNorm(checkpoint);
  async function layersIn({ data, dims }: Tensor): Promise<Layers> {
    const layer = (at: number): Float32Array[] =>
      range(dims[0]!).map((token) => data.subarray((2 * token + at) * hidden, (2 * token + at + 1) * hidden));
    // vLLM takes the last layer before the final norm.
    return { middle: layer(0), final: allRows((await norm.run({ stream: stackRows(layer(1)) })).hidden) };
  }

  const [theirs, local] = [await layersIn(probed), await openLocalStates(checkpoint, {}, SILENT, probe.length)];
  const errors: number[] = [];
  for await (const { chunks, middle } of local.read([{ promptIds: [], ids: probe }], () => {})) {
    errors.push(errorOf(theirs.middle, middle!), errorOf(theirs.final, chunks));
  }
  await local.release();
  if (errors.some((error) => error > LARGEST_ERROR)) {
    await norm.release();
    throw refuse("gives other states than the checkpoint does, so it has other weights or gives other layers");
  }
  return { probed, fetch: async (ids) => layersIn(await fetchRaw(ids)), release: () => norm.release() };
}
