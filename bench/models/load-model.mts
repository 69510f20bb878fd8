/** Loads a checkpoint whole, with no check of the device, and prints its budget and what the load cost. */
import { SILENT } from "../../src/common/reporter";
import { openCheckpoint } from "../../src/model/checkpoint";
import type { Placement } from "../../src/model/devices/options";
import { weightGigabytes } from "../../src/model/forward/memory";
import { Runner } from "../../src/model/forward/runner";

const [model, placement] = [await openCheckpoint(process.argv[2]!, SILENT), JSON.parse(process.argv[3]!) as Placement];
const [started, before] = [performance.now(), process.cpuUsage()];
await Runner.whole(model, placement);
const { user, system } = process.cpuUsage(before);
console.log(
  JSON.stringify({
    budget: weightGigabytes(model, placement),
    peak: (1024 * process.resourceUsage().maxRSS) / 1e9,
    held: process.memoryUsage.rss() / 1e9,
    seconds: (performance.now() - started) / 1000,
    cpuSeconds: (user + system) / 1e6,
  }),
);
