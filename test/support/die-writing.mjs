/** Loaded into a job's process: it is killed in the middle of its journal's write number DIE_AT, such as 3.25. */
import fs from "node:fs";

const { writeFileSync } = fs;
let left = Number(process.env.DIE_AT);

fs.writeFileSync = (file, content, ...options) => {
  if (typeof content !== "string" || !content.startsWith('\n{"sum"') || left-- >= 1) {
    return writeFileSync(file, content, ...options);
  }
  writeFileSync(file, content.slice(0, (left + 1) * content.length));
  process.kill(process.pid, "SIGKILL");
};
