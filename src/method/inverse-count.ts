/** u = |f(h)|² / d, from the head's d outputs for one token. Values above 1 are real and stay. */
export function inverseCount(coins: Float32Array | readonly number[]): number {
  let squares = 0;
  for (const coin of coins) squares += coin * coin;
  return squares / coins.length;
}

/** The visits that u stands for. `offset` is how many visits the head's prior counts as. */
export function pseudoCount(u: number, offset: number): number {
  return Math.max(0, 1 / u - offset);
}
