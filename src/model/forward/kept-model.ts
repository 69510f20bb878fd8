/** In a process that runs one job after another, the last model stays loaded for the next job that needs it. */
import { range } from "d3-array";
import type { Placement } from "../devices/options";
import type { Model } from "./model";
import { Stage } from "./stage";

/** All of a model's layers, and the way to give them back. */
export interface Loan {
  stage: Stage;
  giveBack(): Promise<void>;
}

interface Loaded {
  model: string;
  placement: Placement;
  stage: Stage;
  users: number;
}

let keeping = false;
let kept: Loaded | undefined;

export function keepModels(): void {
  keeping = true;
}

/** The files' stamps tell a checkpoint from one that a trainer has since saved over it. */
function keyOf({ architecture, weights }: Model): string {
  return JSON.stringify([architecture, weights.files(), weights.fingerprint()]);
}

export function isKept(model: Model, { device, precision }: Placement): boolean {
  return kept?.placement.device === device && kept.placement.precision === precision && kept.model === keyOf(model);
}

/** Makes room. A model that is still in use goes when its last user gives it back. */
export async function dropKeptModel({ unless }: { unless?: Model } = {}): Promise<void> {
  const dropped = kept;
  if (!dropped || (unless && dropped.model === keyOf(unless))) return;
  kept = undefined;
  if (dropped.users === 0) await dropped.stage.release();
}

export async function borrow(model: Model, placement: Placement): Promise<Loan> {
  let loaded = kept;
  if (!loaded || !isKept(model, placement)) {
    await dropKeptModel();
    const stage = await Stage.load(model, range(model.architecture.shape.layers), placement);
    loaded = { model: keeping ? keyOf(model) : "", placement, stage, users: 0 };
    if (keeping) kept = loaded;
  }
  const lent = loaded;
  lent.users++;
  return {
    stage: lent.stage,
    async giveBack() {
      if (--lent.users === 0 && lent !== kept) await lent.stage.release();
    },
  };
}
