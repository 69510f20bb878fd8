/** Some tokens with the text on either side. */
export type InContext = [before: string, tokens: string, after: string];

/** "1 trace", "1,200 traces". */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** One line of at most `limit` characters, with no control characters to upset a terminal. */
export function excerpt(text: string, limit: number): string {
  const line = text.replace(/[\s\p{Cc}]{2,}|[^\S ]|\p{Cc}/gu, " ").trim();
  if (line.length <= limit) return line;
  if (!/[\ud800-\udfff]/.test(line)) return `${line.slice(0, limit - 1)}…`;
  const characters = [...line];
  return characters.length > limit ? `${characters.slice(0, limit - 1).join("")}…` : characters.join("");
}

/** The same, cut in the middle: names that share a long start differ at their ends. */
export function shortName(name: string, limit: number): string {
  const characters = [...excerpt(name, Infinity)];
  const kept = Math.floor(limit / 3);
  return (
    characters.length > limit ? [...characters.slice(0, kept), "…", ...characters.slice(kept + 1 - limit)] : characters
  ).join("");
}

/** A fixed number of decimals, or a dash for a value that is unknown. */
export function decimal(value: number | null | undefined, places = 3): string {
  return value == null ? "–" : value.toFixed(places).replace(/^-(?=[0.]*$)/, "");
}

export function signed(value: number | null | undefined, places = 3): string {
  const text = decimal(value, places);
  return value == null || Number(text) === 0 ? text : value > 0 ? `+${text}` : `−${text.slice(1)}`;
}

/** Up to three significant digits, with no trailing zeros: for rewards and counts of any size. */
export function compact(value: number | null | undefined): string {
  return value == null ? "–" : String(Number(Math.abs(value) >= 100 ? value.toFixed(0) : value.toPrecision(3)));
}

export function signedPercent(share: number): string {
  const size = percent(Math.abs(share));
  return size === "0%" ? size : `${share < 0 ? "−" : "+"}${size}`;
}

export function percent(share: number): string {
  return `${Math.round(100 * share)}%`;
}

/** As `percent`, but a small share never reads as none. */
export const percentOrUnder = (share: number): string => (share > 0 && share < 0.005 ? "under 1%" : percent(share));

/** Orders "9.jsonl" before "10.jsonl". */
export const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;

/** JSON that can be read as single bytes. */
export function asciiJson(value: unknown): string {
  return JSON.stringify(value).replace(
    /[\u0080-\uffff]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** A copy to keep. A part that was cut from a long text would otherwise keep all of that in memory. */
export function detached(text: string): string {
  return text.length < 13 ? text : structuredClone(text);
}

/** Quoted for a POSIX shell, where it needs that. */
export function shellWord(text: string): string {
  return /^[\w./=,:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** Tells two texts apart, in a browser too. Notes and links hold these, so the recipe must not change. */
export function checksumOf(text: string): string {
  let hash = 0;
  for (let at = 0; at < text.length; at++) hash = (Math.imul(hash, 31) + text.charCodeAt(at)) | 0;
  return (hash >>> 0).toString(36);
}
