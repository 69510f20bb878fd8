/** A head that the Python package trained by gradient steps. It can score here, but not learn. */
import { z } from "zod";
import { UserError } from "../../common/errors";
import { readTensor } from "../../model/tensor/safetensors";
import type { Head } from "../head";
import type { OwnFile } from "../own-file";
import { readStateDict } from "./state-dict";

const RECIPE = "mlp";
const FORMAT_VERSION = 1;

const schema = z.object({
  backbone: z.object({ name: z.string(), fingerprint: z.string() }),
  fit: z.object({ traces: z.number(), trains_backbone: z.boolean() }),
});

export const isMlp = (file: OwnFile): boolean => file.noted("recipe") === RECIPE;

export function readMlpHead(file: OwnFile): Head {
  const { backbone, fit } = file.metadata(schema, FORMAT_VERSION);
  if (fit.trains_backbone) {
    throw new UserError(
      `${file.path} was trained together with its backbone. Name the folder ${file.path}.cfn, which holds both.`,
    );
  }
  const parameters = ["0", "2"]
    .flatMap((layer) => [file.tensor(`${layer}.weight`, "any", "any"), file.tensor(`${layer}.bias`, "any")])
    .map((tensor) => ({ name: tensor.name, shape: tensor.shape, read: () => readTensor(tensor) }));
  return {
    ...readStateDict(parameters, file.path, { activation: "relu" }),
    learnsElsewhere: "is an mlp head, which learns by gradient steps. Only the Python package adds visits to it",
    details: { recipe: RECIPE },
    fit: { backbone, visitWeight: 1, traces: fit.traces, visited: file.fingerprints("visited") },
  };
}
