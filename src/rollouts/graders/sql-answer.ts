const SQL_BLOCK = /```(?<tag>sqlite3?|(?:postgre|my|t|pl)?sql|postgres|duckdb)?(?<body>[^]*?)(?:```|(?<=;\s*)$)/gi;
const TAGGED = /<(answer|sql|solution)>(?<body>[^]*?)<\/\1>/gi;
const COMMENT = String.raw`--[^\n]*|/\*[^]*?(?:\*/|$)`;
const QUOTED_OR_COMMENT = new RegExp(String.raw`'[^']*'|"[^"]*"|\x60[^\x60]*\x60|\[[^\]]*\]|${COMMENT}`, "g");

/** A statement's own words: no comments, and a ? for each string and quoted name. */
function skeletonOf(sql: string): string {
  return sql.replace(QUOTED_OR_COMMENT, (part) => (/^[-/]/.test(part) ? " " : "?")).trim();
}

function startsAsQuery(sql: string): boolean {
  return /^(?:select|with|values)\b/i.test(skeletonOf(sql));
}

/** Not a PRAGMA or an ATTACH, and with no other statement after it. */
export function isOneQuery(sql: string): boolean {
  return startsAsQuery(sql) && !/;\s*[^\s;]/.test(skeletonOf(sql));
}

/** Whether the query has an ORDER BY of its own, outside its subqueries and windows. */
export function ordersItsRows(sql: string): boolean {
  let depth = 0;
  for (const [token] of skeletonOf(sql).matchAll(/[()]|\border\s+by\b/gi)) {
    if (token === "(") depth++;
    else if (token === ")") depth--;
    else if (depth === 0) return true;
  }
  return false;
}

/** A chat template may open the thinking itself, so that the response has only the closing tag, or was cut short before it. */
export function withOpeningOf(prompt: string | undefined, response: string): string {
  return /<think>\s*$/.test(prompt ?? "") ? `<think>${response}` : response;
}

/** After any reasoning: the last code block that holds SQL or the last answer tag, whichever ends later; or else the whole text. */
export function finalQuery(response: string): string | null {
  const answer = response.split("</think>").at(-1)!;
  if (answer.includes("<think>")) return null;
  const block = [...answer.matchAll(SQL_BLOCK)].findLast(
    ({ groups }) => groups!["tag"] ?? startsAsQuery(groups!["body"]!),
  );
  const tagged = [...answer.matchAll(TAGGED)].at(-1);
  const isTagLater =
    tagged && (!block || (tagged.index >= block.index + block[0].length && startsAsQuery(tagged.groups!["body"]!)));
  const bare = answer.replace(/^\s*(?:SQL|query)\s*:/i, "");
  return ((isTagLater ? tagged : block)?.groups?.["body"] ?? (startsAsQuery(bare) ? bare : null))?.trim() ?? null;
}
