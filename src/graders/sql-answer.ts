const SQL_BLOCK = /```(?:sqlite3?|sql)?(?<body>[^]*?)```/gi;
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

/** After any reasoning: the last code block that holds SQL, or else the last answer tag, or else the whole text. */
export function finalQuery(response: string): string | null {
  const answer = response.split("</think>").at(-1)!;
  if (answer.includes("<think>")) return null;
  const blocks = [...answer.matchAll(SQL_BLOCK)].filter(
    ([whole, body]) => /^```sql/i.test(whole) || startsAsQuery(body!),
  );
  const marked = (blocks.at(-1) ?? [...answer.matchAll(TAGGED)].at(-1))?.groups?.["body"];
  return (marked ?? (startsAsQuery(answer) ? answer : null))?.trim() ?? null;
}
