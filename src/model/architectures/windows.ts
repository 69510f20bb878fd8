/** Which layers have a sliding window, in each of the ways that configs say it. */
import { range } from "d3-array";
import { z } from "zod";
import { UserError } from "../../common/errors";
import type { Architecture } from "./architecture";
import { parseConfig, type RawConfig } from "./config";

type Window = Architecture["window"];

const windowSize = z.int().positive().nullable().default(4096);
const noWindowSchema = z.object({
  sliding_window: z.null().optional(),
  use_sliding_window: z.literal(false).nullish(),
  layer_types: z.array(z.literal("full_attention")).nullish(),
});
const everywhereSchema = z.object({ sliding_window: windowSize, layer_types: z.null().optional() });
const byLayerSchema = z.object({
  sliding_window: windowSize,
  layer_types: z.array(z.enum(["full_attention", "sliding_attention"])).nullish(),
});
const switchSchema = z.object({ sliding_window: windowSize, use_sliding_window: z.boolean().nullish() });

export function refuseWindow(raw: RawConfig): void {
  parseConfig(noWindowSchema, raw);
}

/** For the families whose `sliding_window` counts only when `use_sliding_window` is on. */
export function withSwitchApplied(raw: RawConfig): RawConfig {
  return parseConfig(switchSchema, raw).use_sliding_window ? raw : { ...raw, sliding_window: null };
}

export function windowEverywhere(raw: RawConfig, layerCount: number): Window {
  const { sliding_window: size } = parseConfig(everywhereSchema, raw);
  return size ? { size, layers: range(layerCount) } : undefined;
}

/** `usuallySlides` is the family's rule for a config that has no `layer_types`. */
export function windowByLayer(raw: RawConfig, layerCount: number, usuallySlides: (layer: number) => boolean): Window {
  const { sliding_window: size, layer_types: types } = parseConfig(byLayerSchema, raw);
  const layers = range(layerCount).filter((layer) =>
    types ? types[layer] === "sliding_attention" : size && usuallySlides(layer),
  );
  if (layers.length === 0) return undefined;
  if (!size) throw new UserError("its layer_types has sliding_attention, but no sliding_window is in use");
  return { size, layers };
}
