/** What a number from a flag or a setting must be. */
export type Limit = [accepts: (value: number) => boolean, expected: string];

export const COUNT: Limit = [(value) => Number.isInteger(value) && value >= 1, "a whole number, 1 or more"];
export const WHOLE_NUMBER: Limit = [Number.isSafeInteger, "a whole number"];
