import { openSafetensors, readTensor, type StoredTensor } from "../tensor/safetensors";
import { isTorchFile } from "../torch/load";
import { ACTIVATIONS, type Head, type HeadChoice, type Wiring } from "./head";
import { readOwnHead } from "./fourier/head-file";
import { headFingerprint } from "./identity";
import { readOnnxHead } from "./imported/onnx-head";
import { isOnnx } from "./imported/onnx-model";
import { METADATA_KEY } from "./own-file";
import { locateHead, type HeadSource } from "./source";
import { readStateDict, type Parameter } from "./imported/state-dict";
import { readTorchParameters } from "./imported/torch-head";

export interface OpenHead extends Head {
  identity: { name: string; fingerprint: string } & Wiring;
  /** The head's own file, where it has one. */
  file: string | undefined;
  /** The backbone that it records, or that lies in the same folder. */
  backbone: string | undefined;
}

function parametersOf(tensors: Map<string, StoredTensor>): Parameter[] {
  return [...tensors].map(([name, tensor]) => ({ name, shape: tensor.shape, read: () => readTensor(tensor) }));
}

/** With the wiring that played a part. */
async function read(source: HeadSource, { head: path, activation, layers }: HeadChoice): Promise<[Head, Wiring]> {
  const given = { activation, layers };
  if ("tensors" in source) return [readStateDict(parametersOf(source.tensors), path, given), given];
  const { file } = source;
  if (isOnnx(file)) return [readOnnxHead(file), {}];
  if (isTorchFile(file)) return [readStateDict(await readTorchParameters(file), file, given), given];
  const stored = openSafetensors(file);
  if (METADATA_KEY in stored.metadata) return [readOwnHead(file), {}];
  const noted = ACTIVATIONS.find((name) => name === stored.metadata["activation"]?.toLowerCase());
  return [readStateDict(parametersOf(stored.tensors), file, { activation: activation ?? noted, layers }), given];
}

/** One of ours, a state dict, an ONNX model, or the head of a whole CFN checkpoint. */
export async function openHead(choice: HeadChoice): Promise<OpenHead> {
  const source = locateHead(choice.head);
  const [head, wiring] = await read(source, choice);
  return {
    ...head,
    identity: { name: source.name, fingerprint: headFingerprint(source, wiring), ...wiring },
    file: "file" in source ? source.file : undefined,
    // A trainer's checkpoint has our head beside the policy, which is not its backbone.
    backbone: head.fit?.backbone.name ?? source.backbone,
  };
}
