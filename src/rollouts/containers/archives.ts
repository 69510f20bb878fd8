import { UserError } from "../../common/errors";
import { naturalOrder } from "../../common/text";
import { isDict, loadTorchFile, PickledObject, TorchTensor } from "../../common/torch/load";
import { listZip, type ZipEntry } from "../../common/torch/zip";
import { asJson, isList, isObject } from "./json";
import { MAX_RECORD_BYTES, TOO_LARGE } from "./limits";
import { contentOf, parseRecord, type Content, type ReadRecord } from "./record";

function orProblem(read: () => Content): Content {
  try {
    return read();
  } catch (error) {
    if (error instanceof UserError) return { problem: error.message.replace(/\.$/, "") };
    throw error;
  }
}

function sampleIn(entry: ZipEntry): Content {
  if (entry.size > MAX_RECORD_BYTES) return { problem: TOO_LARGE };
  return orProblem(() => parseRecord(entry.read()) ?? { problem: "it is empty" });
}

export async function* readInspectLog(path: string): AsyncGenerator<ReadRecord> {
  const entries = await listZip(path).catch((error: unknown) => {
    throw error instanceof UserError ? new UserError(`${path}: ${error.message}. Copy it again.`) : error;
  });
  // They are stored in the order in which they finished.
  const names = [...entries.keys()].filter((name) => /^samples\/.+\.json$/.test(name)).sort(naturalOrder);
  if (names.length === 0 && !entries.has("_journal/start.json")) {
    const remedy = entries.has("xl/workbook.xml") ? "Save the sheet as CSV" : "Unpack it";
    throw new UserError(`${path} is a ZIP archive, but not an Inspect log or a PyTorch file. ${remedy}.`);
  }
  for (const [index, place] of names.entries()) yield { place, position: index + 1, ...sampleIn(entries.get(place)!) };
}

/** Larger tensors are images or routing tables, which no trace needs. */
const MAX_TENSOR_VALUES = 2 ** 21;

function plainValue(value: object): unknown {
  if (value instanceof TorchTensor) {
    if (value.shape.length > 1 || value.size > MAX_TENSOR_VALUES) return null;
    return value.shape.length === 0 ? value.exactValues()[0] : value.exactValues();
  }
  if (!(value instanceof PickledObject)) return value;
  // A dataclass has its fields for a state, and a member of an enum its value for an argument.
  return isDict(value.state)
    ? value.state
    : value.args.length === 1 && typeof value.args[0] === "string"
      ? value.args[0]
      : null;
}

/** slime's dump of one step, or any list of records that torch.save wrote. */
export async function* readTorchRecords(path: string): AsyncGenerator<ReadRecord> {
  const root = await loadTorchFile(path);
  const samples = isDict(root) ? root["samples"] : root;
  if (!isList(samples)) {
    throw new UserError(
      `${path} is a PyTorch file with no list of samples: weights, perhaps. Name a file of rollouts.`,
    );
  }
  for (const [index, sample] of samples.entries()) {
    const content = orProblem(() => {
      const record = asJson(sample, plainValue);
      if (!isDict(root) || !isObject(record)) return contentOf(record);
      return { record: { step: asJson(root["rollout_id"], plainValue), ...record }, format: "slime" };
    });
    yield { place: `sample ${index + 1}`, position: index + 1, ...content };
  }
}
