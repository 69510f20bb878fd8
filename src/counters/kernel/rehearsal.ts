import { randomSigns, seededRandom } from "../../common/random";
import type { Device } from "../../model/devices/options";
import type { Tensor } from "../../model/tensor/tensor";
import { loadMap } from "../views";
import { Kernel } from "./kernel";
import { toBytes } from "./points";

const [STORED, WIDTH] = [1000, 64];

/**
 * Runs a made-up head on a device, in the process of its check, where a crash does no harm. Each job then checks its
 * own head's results.
 */
export async function rehearseHead(device: Device): Promise<void> {
  const [site, random] = [{ device, warn() {} }, seededRandom("rehearsal")];
  const signs = (rows: number, width = WIDTH): Tensor => ({
    data: randomSigns(random, rows * width),
    dims: [rows, width],
  });
  const map = await loadMap({ mean: { data: new Float32Array(WIDTH), dims: [WIDTH] }, axes: signs(WIDTH) }, site);
  const points = await map.run(signs(STORED));
  const kernel = new Kernel(toBytes(points), 0.5, site);
  await kernel.counts(points, signs(STORED, 2));
  await Promise.all([map.release(), kernel.release()]);
}
