import { afterEach, expect, it, vi } from "vitest";
import { EDITOR_NO_PROXY, EDITOR_PROXY } from "../../src/common/proxy";
import { shareProxySettings } from "../../src/extension/proxy-settings";
import { environmentFor } from "../../src/model/devices/cuda-libraries";

const editor = vi.hoisted(() => ({}));
vi.mock("vscode", () => ({
  workspace: {
    getConfiguration: (section) => ({ get: (key) => editor.settings[`${section}.${key}`] }),
    onDidChangeConfiguration: (listener) => (editor.changed = () => listener({ affectsConfiguration: () => true })),
  },
}));
afterEach(() => vi.unstubAllEnvs());

it("gives a job's process the editor's proxy settings as they are now", () => {
  const given = () => [EDITOR_PROXY, EDITOR_NO_PROXY].map((name) => environmentFor({})[name]);
  vi.stubEnv(EDITOR_PROXY, "").stubEnv(EDITOR_NO_PROXY, "");
  editor.settings = { "http.proxy": "http://proxy.test:3128", "http.noProxy": ["a.test", ".b.test"] };
  shareProxySettings();
  expect(given()).toEqual(["http://proxy.test:3128", "a.test,.b.test"]);
  editor.settings["http.proxySupport"] = "off";
  editor.changed();
  expect(given()).toEqual(["", ""]);
});
