import type { Limit } from "../../common/limits";
import type { Device } from "../tensor/runtime";
import type { ContextOptions } from "../context";

export type { Device };

export const DEVICE_CHOICES = ["auto", "cpu", "cuda", "webgpu", "dml", "coreml"] as const;
export const PRECISION_CHOICES = ["auto", "fp32", "fp16", "int8"] as const;
export const GIGABYTES: Limit = [(value) => value > 0, "a number above 0"];
export const GPU_NUMBER: Limit = [(value) => Number.isInteger(value) && value >= 0, "a whole number, 0 or more"];

/** Of the weight matrices and their products. Norms, attention and the residual stream are always fp32. */
export type Precision = Exclude<(typeof PRECISION_CHOICES)[number], "auto">;

/** Where and how a model is asked to run on this machine. */
export interface DeviceOptions extends ContextOptions {
  /** The CPU, if left out. */
  device?: Device | "auto" | undefined;
  precision?: Precision | "auto" | undefined;
  /** Before a long job on the CPU, find out how much faster int8 would be, so that it can be offered. */
  timesInt8?: boolean | undefined;
  /** The gigabytes that the weights may take. A larger model is run layer by layer. */
  memory?: number | undefined;
  /** For CUDA: the GPU's number in nvidia-smi. */
  gpu?: number | undefined;
  /** Folders to look in first for NVIDIA's libraries, joined as in PATH. */
  cudaLibraries?: string | undefined;
}

/** Where and how it does run. */
export interface Placement {
  device: Device;
  precision: Precision;
}

/** What a placement is checked against. */
export const referenceFor = ({ precision }: Placement): string => (precision === "int8" ? "fp32" : "the CPU");

/** The kind of the error for a long job that would fall back on the CPU. */
export const GPU_UNUSED = "gpu-unused";

export const ON_CPU: Placement = { device: "cpu", precision: "fp32" };
export const IN_BYTES: Placement = { device: "cpu", precision: "int8" };
