import { openCheckpoint } from "../../src/model/checkpoint";
import { recorder } from "./files";
import { canRun } from "./needs";

export async function canUseModel(name, tests) {
  const obstacle = await openCheckpoint(name, recorder()).then(
    () => null,
    (error) => error.message.replace(/\.$/, ""),
  );
  return canRun(tests, obstacle === null, obstacle);
}
