import { cpSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { weightFolderOf } from "../../src/model/tensor/weight-folder";
import { editJson, fresh, tiny } from "../support/files";
import { itMatchesTransformers } from "../support/reference";

// On Windows, the way from one drive to another is the absolute path. Here a folder's name stands for a second drive.
vi.mock("node:path", async (original) => {
  const path = await original();
  const isAway = (file) => file.includes("drive-d");
  return { ...path, relative: (from, to) => (isAway(from) === isAway(to) ? path.relative(from, to) : to) };
});

describe("an adapter on another drive than its base", () => {
  const adapter = fresh("drive-d");
  cpSync(tiny("llama-rslora"), adapter, { recursive: true });
  editJson(join(adapter, "adapter_config.json"), (config) => ({ ...config, base_model_name_or_path: tiny("llama") }));
  itMatchesTransformers(adapter, "llama-rslora");
});

it("copies the smaller drive's weights, unless they are too many", () => {
  const tensors = (length) => [
    { file: "/drive-d/adapter", length },
    { file: "/cache/blobs/one", length: 4e9 },
    { file: "/cache/other/two", length: 4e9 },
  ];
  expect(weightFolderOf(tensors(1e8))).toEqual({ folder: "/cache", copied: new Set([tensors(1e8)[0]]) });
  expect(() => weightFolderOf(tensors(5e9))).toThrow("Move them to one drive");
});
