import { isUtf8 } from "node:buffer";
import { existsSync, readFileSync } from "node:fs";
import { UserError } from "../common/errors";
import { readJsonFile, writeAtomically } from "../common/files";
import { rulesProblem, type UserRule } from "../method/noise/user-rules";

const VERSION = 1;

export function readRules(path: string): UserRule[] {
  // In another encoding it may still be valid JSON, whose accented letters match nothing.
  if (!isUtf8(readFileSync(path))) throw new UserError(`${path} is not UTF-8 text. Save it as UTF-8.`);
  const { version = VERSION, rules } = readJsonFile(path);
  if (version !== VERSION) {
    throw new UserError(
      `${path} has version ${JSON.stringify(version)}, and this release reads ${VERSION}. Update Merci Lens.`,
    );
  }
  const problem = rules === undefined ? 'it should be {"rules": […]}' : rulesProblem(rules);
  if (problem) throw new UserError(`The rules in ${path} cannot be used: ${problem}.`);
  return rules as UserRule[];
}

/** Saving never deletes a rule: one of the `earlier` that is not among the new ones is switched off. */
export function writeRules(path: string, rules: readonly UserRule[], earlier: readonly UserRule[]): Promise<void> {
  const left = earlier.filter(({ name }) => !rules.some((rule) => rule.name === name));
  const all = [...rules, ...left.map((rule) => ({ ...rule, off: true }))];
  const byHand = existsSync(path) ? readJsonFile(path) : {};
  return writeAtomically(path, `${JSON.stringify({ ...byHand, version: VERSION, rules: all }, null, 2)}\n`);
}
