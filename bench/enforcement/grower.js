// Grows at the given MiB a second, and prints the time and its anonymous and resident KiB after each MiB.
import { readFileSync, writeSync } from "node:fs";

const mbPerMs = Number(process.argv[2]) / 1000;
const held = [];
const start = performance.now();
setInterval(() => {
  while (held.length < (performance.now() - start) * mbPerMs) {
    held.push(Buffer.alloc(2 ** 20, 1));
    const status = readFileSync("/proc/self/status", "utf8");
    const [anonymousKb, residentKb] = [/RssAnon:\s+(\d+)/, /VmRSS:\s+(\d+)/].map((field) => field.exec(status)[1]);
    writeSync(1, `${Date.now()} ${process.pid} ${anonymousKb} ${residentKb}\n`);
  }
}, 2);
