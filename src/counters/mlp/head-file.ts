/**
 * A head that the Python package trained by gradient steps. It can score here, but not learn.
 *
 * Version 2 has any views' maps, named as in a kernel head. Network N has `networks.N.mean` and `.scale`, and the
 * `.weight` and `.bias` of layers 0, 2 and 4 under `networks.N.trained` and `networks.N.prior`. Version 1 has only the
 * layers `0` and `2`. A trained backbone's tensors have names that start with `backbone.`.
 */
import { z } from "zod";
import { UserError } from "../../common/errors";
import { readTensor } from "../../model/tensor/safetensors";
import type { Head } from "../head";
import { readStateDict } from "../imported/state-dict";
import type { OwnFile } from "../own-file";
import { dimensionsOf, readViews, viewSchema } from "../views";
import { loadCounter, type CoinNetwork, type Layer } from "./counter";

const RECIPE = "mlp";
const FORMAT_VERSION = 2;

const schema = z.object({
  version: z.number(),
  backbone: z.object({ name: z.string(), fingerprint: z.string() }),
  fit: z.object({ traces: z.number(), trains_backbone: z.boolean() }),
});
const networksSchema = z.object({ views: z.array(viewSchema), coins: z.int().min(2), units: z.int().positive() });

export const isMlp = (file: OwnFile): boolean => file.noted("recipe") === RECIPE;

/** Two layers on the last layer's state, with no prior. */
function readVersion1(file: OwnFile): Head {
  const parameters = ["0", "2"]
    .flatMap((layer) => [file.tensor(`${layer}.weight`, "any", "any"), file.tensor(`${layer}.bias`, "any")])
    .map((tensor) => ({ name: tensor.name, shape: tensor.shape, read: () => readTensor(tensor) }));
  return readStateDict(parameters, file.path, { activation: "relu" });
}

function readNetworks(file: OwnFile): Head {
  const { views: designs, coins, units } = file.metadata(networksSchema, FORMAT_VERSION);
  const views = readViews(file, designs);
  const width = views[0]?.first.mean.dims[0] ?? file.tensor("networks.0.mean", "any").shape[0]!;
  const networks = (views.length > 0 ? views.map(dimensionsOf) : [width]).map((inputs, at): CoinNetwork => {
    const read = (name: string, ...shape: number[]): Layer["bias"] =>
      readTensor(file.tensor(`networks.${at}.${name}`, ...shape));
    const layersOf = (part: string): Layer[] =>
      [units, units, coins].map((outputs, layer) => ({
        weight: read(`${part}.${2 * layer}.weight`, outputs, layer === 0 ? inputs : units),
        bias: read(`${part}.${2 * layer}.bias`, outputs),
      }));
    return {
      mean: read("mean", inputs),
      scale: read("scale", inputs),
      trained: layersOf("trained"),
      prior: layersOf("prior"),
    };
  });
  const readsMiddle = views.some(({ layer }) => layer === "middle");
  return { width, coins, offset: 0, readsMiddle, load: (site) => loadCounter(views, networks, site) };
}

export function readMlpHead(file: OwnFile): Head {
  const { version, backbone, fit } = file.metadata(schema, FORMAT_VERSION);
  if (fit.trains_backbone) {
    throw new UserError(
      `${file.path} was trained together with its backbone. Name the folder ${file.path}.cfn, which holds both.`,
    );
  }
  return {
    ...(version === 1 ? readVersion1(file) : readNetworks(file)),
    learnsElsewhere: "is an mlp head, which learns by gradient steps. Only the Python package adds visits to it",
    details: { recipe: RECIPE },
    fit: { backbone, visitWeight: 1, traces: fit.traces, visited: file.fingerprints("visited") },
  };
}
