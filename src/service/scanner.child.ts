/** A thread that scans one file after another. */
import { parentPort } from "node:worker_threads";
import { DIGEST } from "../features/compare/digest";
import { DECIDED } from "../features/trace/decisions";
import { CASES } from "../features/findings/in-traces";
import { SURVEY } from "../features/table/survey";
import { GROUP_SUMMARY } from "../features/overview/group-summary";
import { PLANNED } from "../features/plan/payouts";
import type { ScanRequest } from "../runs/scan/protocol";
import { FileScan } from "../runs/scan/scan-file";
import type { Summariser } from "../runs/summaries";

const SUMMARISERS: Summariser<unknown>[] = [GROUP_SUMMARY, SURVEY, DECIDED, CASES, DIGEST, PLANNED];

parentPort!.on("message", (request: ScanRequest) => {
  const summariser = SUMMARISERS.find(({ name }) => name === request.summaries?.name);
  // A fault of ours ends the thread, and the pool passes it on.
  void new FileScan(request, summariser, (message) => parentPort!.postMessage(message)).run();
});
