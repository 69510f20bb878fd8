import { randomSigns, seededRandom } from "../../common/random";
import { Graph } from "../../tensor/graph";
import { createSession, type Session } from "../../tensor/runtime";
import { allRows, type Tensor } from "../../tensor/tensor";
import { buildFeatures, featureCount } from "./features";
import { solveReadout, type Solution } from "./solve";
import { COINS, type Sums } from "./sums";

/** Each product passes over the whole Gram matrix, so it pays to take many states at once. */
const BATCH_ROWS = 4096;

/** Counts visits into sums, and solves them for a head. */
export class Summer {
  private readonly batch: Record<"states" | "scales" | "coins", Float32Array>;
  private rows = 0;

  private constructor(
    private current: Sums,
    private readonly session: Session<"gram" | "coinSums">,
    private readonly width: number,
  ) {
    const [states, scales, coins] = [width, 1, COINS].map((size) => new Float32Array(BATCH_ROWS * size));
    this.batch = { states: states!, scales: scales!, coins: coins! };
  }

  static async open(sums: Sums): Promise<Summer> {
    const [width, size] = [sums.features.mean.dims[0]!, featureCount(sums.features)];
    const graph = new Graph();
    const plain = buildFeatures(graph, graph.input("states", ["rows", width]), sums.features);
    const features = graph.op("Mul", [plain, graph.input("scales", ["rows", 1])]);
    const addProduct = (left: string, name: string, rows: number): void =>
      graph.output(name, graph.op("Gemm", [left, features, graph.input(`${name}Before`, [rows, size])], { transA: 1 }));
    addProduct(features, "gram", size);
    addProduct(graph.input("coins", ["rows", COINS]), "coinSums", COINS);
    return new Summer({ ...sums }, await createSession(graph), width);
  }

  /** Up to date after `flush` or `solve`. */
  get sums(): Sums {
    return this.current;
  }

  /** Counts `times` visits to each state. Each visit's coins are drawn once: coins that are drawn again do not count. */
  async add(states: Tensor, times = 1): Promise<void> {
    const random = seededRandom("coins", this.current.seed, this.current.visits);
    this.current.visits += times * states.dims[0]!;
    // One row stands for all of a state's visits: the features and the coins' sum each take a square root of them.
    const scale = Math.sqrt(times);
    for (const state of allRows(states)) {
      const coins = this.batch.coins.subarray(this.rows * COINS, (this.rows + 1) * COINS).fill(0);
      randomSigns(random, times * COINS).forEach((sign, index) => (coins[index % COINS]! += sign / scale));
      this.batch.states.set(state, this.rows * this.width);
      this.batch.scales[this.rows] = scale;
      if (++this.rows === BATCH_ROWS) await this.flush();
    }
  }

  async flush(): Promise<void> {
    const { rows, current } = this;
    if (rows === 0) return;
    const filled = Object.entries(this.batch).map(([name, data]) => {
      const width = data.length / BATCH_ROWS;
      return [name, { data: data.subarray(0, rows * width), dims: [rows, width] }] as const;
    });
    const before = { gramBefore: current.gram, coinSumsBefore: current.coinSums };
    Object.assign(current, await this.session.run({ ...Object.fromEntries(filled), ...before }));
    this.rows = 0;
  }

  async solve(): Promise<Solution> {
    await this.flush();
    const solution = await solveReadout(this.current);
    Object.assign(this.current, { weights: solution.weights, priorPrecision: solution.priorPrecision });
    return solution;
  }

  release(): Promise<void> {
    return this.session.release();
  }
}
