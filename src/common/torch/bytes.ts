import { closeSync, openSync, readSync } from "node:fs";

/** Up to `length` bytes from `start`: fewer where the file ends. */
export function readBytes(path: string, start: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafeSlow(length);
  const file = openSync(path, "r");
  try {
    let filled = 0;
    while (filled < length) {
      const read = readSync(file, bytes, filled, Math.min(length - filled, 2 ** 30), start + filled);
      if (read === 0) break;
      filled += read;
    }
    return bytes.subarray(0, filled);
  } finally {
    closeSync(file);
  }
}
