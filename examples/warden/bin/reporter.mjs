// Prints the collector's latest sample once a minute.
import { readFile } from "node:fs/promises";
import { join } from "node:path";

const sample = join(process.env.DATA_DIR, "..", "collector", "latest");

async function report() {
  console.log(new Date().toISOString(), (await readFile(sample, "utf8").catch(() => "no sample yet")).trim());
}

console.log(`reporting with ${process.env.MEMORY_MB} MB, of which ${process.env.HEAP_MB} are heap`);
setInterval(report, 60_000);
await report();
