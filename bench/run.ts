// usage: npm run bench -- [NAME...] [--cases FOLDER] [--only PART,...]
import { readdirSync } from "node:fs";
import { cpus, totalmem } from "node:os";
import { parseArgs } from "node:util";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { cases: { type: "string" }, only: { type: "string" } },
});
const known = readdirSync(new URL(".", import.meta.url))
  .filter((file) => file.endsWith(".bench.ts"))
  .map((file) => file.replace(".bench.ts", ""));
const unknown = positionals.filter((name) => !known.includes(name));
if (unknown.length > 0) {
  console.error(`error: no benchmark named ${unknown.join(", ")}; there are ${known.join(", ")}`);
  process.exit(2);
}

console.log(`${cpus().length} x ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`);
for (const name of positionals.length > 0 ? positionals : known) {
  console.log(`\n# ${name}\n`);
  const { run } = await import(`./${name}.bench.ts`);
  await run(values);
}
