import { spawnSync } from "node:child_process";
import { closeSync, mkdtempSync, openSync, rmSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { table } from "../src/cli/render/table.js";

const BALLAST = fileURLToPath(new URL("../bin/ballast.js", import.meta.url));
const LOG_BYTES = 2 ** 30;
const TARGET_MB = 150;
const REPORT_USAGE =
  'data:text/javascript,process.on("exit", () => console.error(JSON.stringify(process.resourceUsage())))';

const container = (number: number) => `container_e07_1700000000000_0001_01_${String(number).padStart(7, "0")}`;
const routine = (number: number) =>
  `2024-01-01 10:00:00,000 INFO ContainersMonitorImpl: Memory usage of ProcessTree 77 for container-id ${container(number)}: 300 MB of 1 GB physical memory used; 1.9 GB of 2.1 GB virtual memory used\n`;
const kill = (
  number: number,
) => `Container [pid=77,containerID=${container(number)}] is running beyond physical memory limits. Current usage: 1.1 GB of 1 GB physical memory used; 2.0 GB of 2.1 GB virtual memory used. Killing container.
Dump of the process-tree for ${container(number)} :
\t|- 78 77 77 77 (java) 500 90 2100000000 281600 /usr/bin/java -Xmx1000m ${"-Dsome.property=value ".repeat(20)}YarnChild attempt_17_0001_m_${number}_0
Container killed on request. Exit code is 143
`;

const task = (number: number) =>
  `24/01/01 10:00:00 INFO TaskSetManager: ${number % 2 ? "Finished" : "Starting"} task ${number}.0 in stage 3.0 (TID ${number}) (w1.example, executor 4, partition 7, PROCESS_LOCAL, 4999 bytes)\n`;
const lostTask = (number: number) =>
  `24/01/01 10:00:00 WARN TaskSetManager: Lost task ${number}.0 in stage 3.0 (w1.example executor 4): java.lang.OutOfMemoryError: Java heap space\n${"\tat org.apache.spark.rdd.RDD.iterator(RDD.scala:337)\n".repeat(20)}`;

/** Each gives the log's nth piece. */
const LOGS: Record<string, (number: number) => string> = {
  "a NodeManager's log, one kill in 10,000 lines": (number) => (number % 10_000 === 0 ? kill(number) : routine(number)),
  "nothing but kills, each of another container": kill,
  "a Spark driver's log, one lost task in 1,000 lines": (number) =>
    number % 1000 === 0 ? lostTask(number) : task(number),
  "nothing but stack traces": lostTask,
  "one line with no end, not in ASCII": () => "メモリ ".repeat(100),
};

function writeLog(path: string, piece: (number: number) => string) {
  const descriptor = openSync(path, "w");
  for (let [bytes, number] = [0, 0]; bytes < LOG_BYTES; ) {
    bytes += writeSync(descriptor, Array.from({ length: 1000 }, () => piece(number++)).join(""));
  }
  closeSync(descriptor);
}

function explain(path: string) {
  const { stdout, stderr } = spawnSync(
    process.execPath,
    ["--import", REPORT_USAGE, BALLAST, "yarn", "explain", path, "--json"],
    { encoding: "utf8" },
  );
  const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(stderr);
  const found = JSON.parse(stdout).findings.reduce((total, { count }) => total + count, 0);
  return { found, peakMb: Math.ceil(maxRSS / 1024), seconds: (userCPUTime + systemCPUTime) / 1e6 };
}

export async function run() {
  const folder = mkdtempSync(join(tmpdir(), "ballast-bench-"));
  try {
    const rows = Object.entries(LOGS).map(([name, piece]) => {
      writeLog(join(folder, "log"), piece);
      const { found, peakMb, seconds } = explain(join(folder, "log"));
      return [name, found, seconds.toFixed(1), peakMb, `under ${TARGET_MB}`, peakMb < TARGET_MB ? "met" : "MISSED"];
    });
    console.log(table(["YARN EXPLAIN, ON 1 GiB OF", ">FOUND", ">CPU S", ">PEAK MB", "TARGET", ""], rows));
  } finally {
    rmSync(folder, { recursive: true });
  }
}
