// Runs the advisor on the transcripts in OceanBase's manuals, which are not part of this repository, against answers
// worked out from their tables. Usage: npm run build && npx tsx scripts/check-oceanbase-samples.ts FOLDER
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const BALLAST = fileURLToPath(new URL("../bin/ballast.js", import.meta.url));
const NEEDS_SERVERS = /\n {2}SELECT \* FROM oceanbase.GV\$OB_SERVERS;/;
const NEEDS_UNITS = /\n {2}SELECT \* FROM oceanbase.DBA_OB_UNITS;/;

/** The number that a file's name starts with, the arguments, the exit status, and what the output must say. */
const CHECKS: [string, string, number, ...RegExp[]][] = [
  [
    "01",
    "plan balance",
    0,
    /Nothing to move/,
    /237:2882 \(1 CPU, 2G memory, 6G log disk\), xx.xx.xx.238:2882 \(1 CPU, 2G/,
  ],
  ["01", "plan room --cpu 2 --memory 5G", 1, /237:2882 +memory: needs 5G, free 2.5G/, /error 4733.*zone1/],
  ["01", "plan room --zone zone3 --cpu 60 --memory 28.5G", 0, /It fits now/],
  ["01", "plan room --grow oracle001 --memory 8.5G", 0, /It fits now/],
  ["01", "plan room --grow mysql001 --memory 9G", 1, /short by 512M/, /error 4624/],
  ["01", "plan room --zone zone2 --tenant mysql001 --cpu 1 --memory 5G", 1, /error 4734/],
  ["01", "plan failover", 1, /1 of 3 servers.* stop sys, oracle001; losing 2 of 3 .* no room/],
  [
    "02",
    "plan balance",
    1,
    /No moves/,
    / 1 +sys .*left alone/,
    /1001 .*log disk: needs 96G, free 36800M/,
    /1009 .*already holds a unit of tenant 1008\n/,
    /own rule would then move nothing/,
  ],
  ["02", "plan balance --add-server zone=sa128_obv4_3,log-disk=360G", 1, / (1003|1009) .*158:2882 +new-1:2882/],
  [
    "02",
    "plan room --grow 1008 --log-disk 80G --sql",
    1,
    /Unsure: .*ungranted pool/,
    /MIGRATE UNIT 1010 DESTINATION 'xx.xx.xx.43:2882'/,
    /MIGRATE UNIT 1011 DESTINATION 'xx.xx.xx.106:2882'/,
  ],
  ["03", "plan balance", 2, NEEDS_SERVERS, NEEDS_UNITS],
  ["05", "plan balance", 2, NEEDS_UNITS],
  ["05", "plan room --cpu 7.5 --memory 4G", 1, /error 1235.*--memory 5G/],
  [
    "05",
    "plan room --cpu 8 --memory 5G",
    1,
    /CPU: needs 8, free 7.5.*memory: needs 5G, free 4G/,
    /Partial: .*DBA_OB_UNITS/,
  ],
  ["07", "plan room --cpu 3 --max-cpu 11 --memory 10G", 0, /It fits now/, /unit 2 is in zone zone2 but on 10.10.10.1/],
  ["07", "plan room --cpu 3 --memory 11G", 1, /Unsure: .*rounded/],
  ["07", "plan room --cpu 3 --memory 12G", 1, /log disk: needs 36G, free 33G/],
  ["07", "plan failover", 2, NEEDS_UNITS],
  ["08", "plan room --cpu 12 --memory 4G", 1, /error 1235.*OBD sets 2G/, /ungranted pools.*unit 1007/],
  ["08", "plan room --cpu 2 --memory 5G", 1, /memory: needs 5G, free 4G/, /error 4733/],
  ["09", "plan balance", 2, NEEDS_SERVERS, NEEDS_UNITS],
  ["10", "plan balance", 2, NEEDS_SERVERS, NEEDS_UNITS],
];

const folder = process.argv[2];
if (!folder) {
  console.error("usage: check-oceanbase-samples.ts FOLDER");
  process.exit(2);
}
let passed = 0;
for (const [number, command, status, ...patterns] of CHECKS) {
  const file = readdirSync(folder).find((name) => name.startsWith(number)) ?? number;
  const run = spawnSync(process.execPath, [BALLAST, ...command.split(" "), join(folder, file)], { encoding: "utf8" });
  const missing = patterns.filter((pattern) => !pattern.test(run.stdout + run.stderr));
  const isRight = run.status === status && missing.length === 0;
  console.log(`${isRight ? "ok  " : "FAIL"} ${number} ${command}`);
  if (isRight) passed++;
  else console.log(`exit ${run.status}, expected ${status}; missing: ${missing.join(" ")}\n${run.stdout}${run.stderr}`);
}
console.log(`${passed} of ${CHECKS.length} right`);
process.exitCode = passed === CHECKS.length ? 0 : 1;
