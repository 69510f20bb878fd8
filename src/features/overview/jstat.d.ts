declare module "jstat" {
  const jStat: {
    studentt: { inv(probability: number, freedom: number): number; cdf(t: number, freedom: number): number };
    normal: { cdf(z: number, mean: number, deviation: number): number };
    combinationln(all: number, chosen: number): number;
  };
  export default jStat;
}
