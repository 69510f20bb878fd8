/**
 * Words that carry grammar and no content. Words that steer reasoning, such as "wait", "however" and "therefore", are not among
 * them, because a change in those is what people look for.
 */
export const FUNCTION_WORDS: ReadonlySet<string> = new Set(
  `a an the this that these those each every any some all both such no other another its their our your my his her
  i we you he she it they me us him them there here which who whom whose what when where how why
  am is are was were be been being do does did has have had having will would shall should can could may might must
  it's that's there's we're we'll we've i'm i'll i've they're isn't aren't don't doesn't
  of in on at to from by for with without as into onto over under between through about up down out off per than
  and or nor but so if then not also too very just only
  的 了 是 在 和 与 或 我 们 你 他 它 这 那 个 之 为 以 于 也 就 都 而 有`.split(/\s+/),
);
