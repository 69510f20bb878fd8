/** Loaded into each process of a timed command, to leave what it used in the folder MERCI_BENCH_USAGE. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";

function record() {
  const file = join(process.env["MERCI_BENCH_USAGE"] ?? "", `${process.pid}.json`);
  writeFileSync(file, JSON.stringify(process.resourceUsage()));
}

process.on("exit", record);
// A child is killed once it has sent its result, so it has no exit to wait for.
const send = process.send?.bind(process);
if (send) process.send = (...args) => (record(), Reflect.apply(send, process, args));
