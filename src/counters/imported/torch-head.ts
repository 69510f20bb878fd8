import { UserError } from "../../common/errors";
import { loadTorchFile, PickledObject, TorchTensor } from "../../common/torch/load";
import type { Parameter } from "./state-dict";

/** What a training checkpoint holds beside its network. */
const NOT_THE_NETWORK = /optim|schedul|scaler|rng/i;

function entriesOf(value: unknown): [string, unknown][] {
  const isDict = typeof value === "object" && value !== null && !Array.isArray(value);
  return isDict && !(value instanceof TorchTensor || value instanceof PickledObject) ? Object.entries(value) : [];
}

function isStateDict(value: unknown): boolean {
  return entriesOf(value).length > 0 && entriesOf(value).every(([, entry]) => entry instanceof TorchTensor);
}

/** The tensors of a `torch.save` file: a state dict, or a checkpoint with just one in it. */
export async function readTorchParameters(path: string): Promise<Parameter[]> {
  const saved = await loadTorchFile(path);
  if (saved instanceof PickledObject) {
    throw new UserError(
      `${path} holds a whole pickled ${saved.name}, whose code is never run here. Save its state_dict(), or export it to ONNX.`,
    );
  }
  const nested = entriesOf(saved).filter(([key, value]) => !NOT_THE_NETWORK.test(key) && isStateDict(value));
  if (nested.length > 1) {
    throw new UserError(
      `${path} holds several state dicts (${nested.map(([key]) => key).join(", ")}), and does not say how they combine. ` +
        "Save one alone, or export the whole head to ONNX.",
    );
  }
  return entriesOf(nested[0]?.[1] ?? saved).flatMap(([name, tensor]) =>
    tensor instanceof TorchTensor
      ? [{ name, shape: tensor.shape, read: () => ({ data: tensor.values(), dims: tensor.shape }) }]
      : [],
  );
}
