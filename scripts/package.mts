/** npm run package [-- all | TARGET...] */
import { THIS_PLATFORM } from "./natives.mts";
import { makeVsix, TARGETS } from "./vsix.mts";

const asked = process.argv.length > 2 ? process.argv.slice(2) : [THIS_PLATFORM];
const targets = asked.flatMap((name) => (name === "all" ? TARGETS : name));
const unknown = targets.find((target) => !TARGETS.includes(target));
if (unknown) {
  console.error(`There is no package for ${unknown}. Name "all", or any of ${TARGETS.join(", ")}.`);
  process.exit(1);
}
for (const target of targets) await makeVsix(target);
