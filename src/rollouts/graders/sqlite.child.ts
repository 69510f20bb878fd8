/** The thread that runs queries. Nothing interrupts SQLite from within, so a runaway query ends with its thread. */
import { parentPort } from "node:worker_threads";
import initSqlJs from "sql.js/dist/sql-wasm-inline.js";
import { runQuery, type Query } from "./sql-rows";

// The old extensions would replace some of SQLite's own functions, such as log.
void initSqlJs({ useOldExtensionFunctions: false }).then((sqlite) => {
  parentPort!.on("message", (query: Query) => parentPort!.postMessage(runQuery(sqlite, query)));
  parentPort!.postMessage("ready");
});
