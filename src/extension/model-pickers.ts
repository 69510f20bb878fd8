import { existsSync } from "node:fs";
import { basename, dirname, isAbsolute } from "node:path";
import { ACTIVATIONS, type Activation } from "../counters/head";
import { DEFAULT_MODEL } from "../common/defaults";
import { asLabelText } from "../common/escape";
import { NO_MODEL } from "../common/wording-only";
import { askForText, browse, browseFolder, findInWorkspace, known, pick, type Option } from "./pickers";

const LAST_USED = "last used";

const ifThere = (path: string | undefined): string | undefined => (path && existsSync(path) ? path : undefined);

export async function pickCheckpoint(
  title: string,
  hint: string,
  last: string | undefined,
  others: Option<string>[] = [],
  offersWording = false,
): Promise<string> {
  const folders = (
    await findInWorkspace(
      "**/{model.safetensors,model.safetensors.index.json,adapter_config.json,model_world_size_*_rank_0.pt}",
    )
  ).map(dirname);
  const wording: Option<string> = {
    label: "$(whole-word) Wording only",
    description: `${last === NO_MODEL ? `${LAST_USED}; ` : ""}no model or download, but a rewording looks as new as a new idea`,
    choose: () => NO_MODEL,
  };
  const lastCheckpoint = last === NO_MODEL ? undefined : last;
  return pick(title, hint, [
    ...(offersWording && last === NO_MODEL ? [wording] : []),
    ...known([
      [lastCheckpoint && isAbsolute(lastCheckpoint) ? ifThere(lastCheckpoint) : lastCheckpoint, LAST_USED],
      ...folders.map((folder): [string, string] => [folder, "in this workspace"]),
      [DEFAULT_MODEL, "a small model to try things with; 270 MB from the hub"],
    ]),
    ...(offersWording && last !== NO_MODEL ? [wording] : []),
    {
      label: "$(folder-opened) A folder…",
      description: "a checkpoint, a LoRA adapter or a trainer's step",
      choose: () => browseFolder(title),
    },
    {
      label: "$(cloud-download) A hub name…",
      description: "Qwen, Llama, Mistral, OLMo, Gemma 3, Phi, SmolLM or GPT-2",
      choose: () => askForText(title, "owner/name, or owner/name@revision"),
    },
    ...others,
  ]);
}

export async function pickHead<Other>(
  { last, chosen, example }: Record<"last" | "chosen" | "example", string | undefined>,
  others: Option<Other>[],
  title = "Choose a head",
): Promise<string | Other> {
  const found = await findInWorkspace("**/*{head,cfn}*.{safetensors,pt,pth,bin,onnx}");
  return pick<string | Other>(
    title,
    "A head is a count of earlier rollouts, against which novelty is measured. It works with one backbone.",
    [
      ...known([
        [ifThere(last), LAST_USED],
        [ifThere(chosen), "chosen for scoring"],
        ...found.map((path): [string, string] => [path, "in this workspace"]),
      ]),
      ...others,
      ...(example
        ? [{ label: "The example's head", description: "has seen only the example's questions", choose: () => example }]
        : []),
      {
        label: "$(folder-opened) A file…",
        description: "a head from Merci Lens, a PyTorch state dict or an ONNX model",
        choose: async () =>
          (await browse({ title, filters: { Heads: ["safetensors", "pt", "pth", "bin", "onnx"] } }))[0]!,
      },
      {
        label: "$(folder-opened) A folder…",
        description: "a whole CFN checkpoint, or merci_trainer's output folder",
        choose: () => browseFolder(title),
      },
    ],
  );
}

export function pickActivation(head: string, last: Activation | undefined): Promise<Activation> {
  const options = ACTIVATIONS.toSorted((a, b) => Number(b === last) - Number(a === last)).map((name) => ({
    label: name,
    description: name === last ? LAST_USED : "",
    choose: () => name,
  }));
  return pick(`Which activation is used between the layers of ${basename(head)}?`, "The file does not say.", options);
}

export async function pickLayers(head: string, names: readonly string[]): Promise<string[]> {
  const order: string[] = [];
  for (let left = [...names]; left.length > 0; left = left.filter((name) => !order.includes(name))) {
    const title = `Which layer of ${basename(head)} comes ${order.length > 0 ? `after ${order.at(-1)}` : "first"}?`;
    const options = left.map((name) => ({ label: asLabelText(name), choose: () => name }));
    order.push(
      left.length === 1
        ? left[0]!
        : await pick(title, "The layers' names and shapes do not show their order.", options),
    );
  }
  return order;
}
