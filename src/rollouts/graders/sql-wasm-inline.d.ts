/** The build of sql.js that holds its own WebAssembly, so that it can be bundled. */
declare module "sql.js/dist/sql-wasm-inline.js" {
  import type { SqlJsStatic } from "sql.js";
  export default function initSqlJs(options: { useOldExtensionFunctions: boolean }): Promise<SqlJsStatic>;
}
