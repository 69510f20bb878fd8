/** Loaded into a command: it sends itself the signal KILL_WITH once it has written a temporary file, and waits. */
import fs from "node:fs/promises";

const { writeFile } = fs;

fs.writeFile = async (file, ...rest) => {
  await writeFile(file, ...rest);
  if (!String(file).endsWith(".tmp")) return;
  process.kill(process.pid, process.env.KILL_WITH);
  await new Promise((resolve) => setTimeout(resolve, 60_000));
};
