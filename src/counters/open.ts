import { UserError } from "../common/errors";
import { refuseIfChanged, type OpenedFile } from "../common/opened-file";
import { openSafetensors, readTensor, type StoredTensor } from "../model/tensor/safetensors";
import { isTorchFile } from "../common/torch/load";
import { isFourier, readFourierHead } from "./fourier/head-file";
import { ACTIVATIONS, type Head, type HeadChoice, type NetworkShape } from "./head";
import { headFiles, headFingerprint } from "./identity";
import { readOnnxHead } from "./imported/onnx-head";
import { isOnnx } from "./imported/onnx-model";
import { isMlp, readMlpHead } from "./mlp/head-file";
import { METADATA_KEY, OwnFile } from "./own-file";
import { recipeOf } from "./registry";
import { locateHead, type HeadSource } from "./source";
import { readStateDict, type Parameter } from "./imported/state-dict";
import { readTorchParameters } from "./imported/torch-head";

export interface OpenHead extends Head {
  identity: { name: string; fingerprint: string } & NetworkShape;
  /** For one of ours. */
  own: OwnFile | undefined;
  /** All that it was read from. */
  files: OpenedFile[];
  /** The backbone that it records, or that lies in the same folder. */
  backbone: string | undefined;
}

function parametersOf(tensors: Map<string, StoredTensor>): Parameter[] {
  return [...tensors].map(([name, tensor]) => ({ name, shape: tensor.shape, read: () => readTensor(tensor) }));
}

function readOwnHead(file: OwnFile): Head {
  if (isMlp(file)) return readMlpHead(file);
  return isFourier(file) ? readFourierHead(file) : recipeOf(file).read(file);
}

async function read(
  source: HeadSource,
  files: OpenedFile[],
  { head: path, activation, layers }: HeadChoice,
): Promise<[head: Head, wiringUsed: NetworkShape, own?: OwnFile]> {
  const given = { activation, layers };
  if ("tensors" in source) return [readStateDict(parametersOf(source.tensors), path, given), given];
  const { file } = source;
  if (isOnnx(file)) return [readOnnxHead(file, files), {}];
  if (isTorchFile(file)) return [readStateDict(await readTorchParameters(file), file, given), given];
  const stored = openSafetensors(file);
  if (METADATA_KEY in stored.metadata) {
    const own = new OwnFile(file, "head");
    return [readOwnHead(own), {}, own];
  }
  const noted = ACTIVATIONS.find((name) => name === stored.metadata["activation"]?.toLowerCase());
  return [readStateDict(parametersOf(stored.tensors), file, { activation: activation ?? noted, layers }), given];
}

/** One of ours, a state dict, an ONNX model, or the head of a whole CFN checkpoint. */
export async function openHead(choice: HeadChoice): Promise<OpenHead> {
  const source = locateHead(choice.head);
  const files = headFiles(source);
  const [whole, wiring, own] = await read(source, files, choice);
  const head = choice.stage === undefined ? whole : whole.atStage?.(choice.stage);
  if (!head) throw new UserError(`${choice.head} no longer holds the count that scored this run. Score the run again.`);
  const fingerprint = choice.stage ?? headFingerprint(source, wiring);
  files.forEach((file) => refuseIfChanged(file));
  return {
    ...head,
    identity: { name: source.name, fingerprint, ...wiring },
    own,
    files,
    // A trainer's checkpoint has our head beside the policy, which is not its backbone.
    backbone: head.fit?.backbone.name ?? source.backbone,
  };
}
