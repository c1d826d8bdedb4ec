import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Cluster } from "../../src/model/cluster.js";
import { clusterFromFileData } from "../../src/protocol/files/cluster-file.js";
import { report, timedPlan } from "./command.js";

/** Ganeti's text format: a group, nodes, instances, a tag that keeps a tenant's units apart, and open policies. */
function hbalInput({ servers, units }: Cluster) {
  const nodeOf = new Map(servers.map((server, index) => [server.address, `n${index}x`]));
  const nodes = servers.map(({ address, capacity }, index) => {
    const usedMb = units.reduce((sum, unit) => sum + (unit.server === address ? unit.size.memoryMb : 0), 0);
    const memory = [capacity.memoryMb + 1, 0, capacity.memoryMb + 1 - usedMb];
    return [nodeOf.get(address), ...memory, 1e6, 1e6, capacity.milliCpu, index ? "N" : "M", "u|1||N|0|0|1.0"].join("|");
  });
  const instances = units.map(
    ({ id, size, server, tenant }) =>
      `i${id}x|${size.memoryMb}|0|${size.milliCpu}|running|Y|${nodeOf.get(server)}||sharedfile|tenant:${tenant}|0|-`,
  );
  const policy = "1,1,0,1,1,0|0,0,0,0,0,0;2000000000,2000000000,1000000,1000000,8,12|sharedfile|1.0|32.0";
  const blocks = [["g|u|preferred||"], nodes, instances, ["htools:iextags:tenant"], [`|${policy}`, `g|${policy}`]];
  return `${blocks.map((lines) => lines.join("\n")).join("\n\n")}\n`;
}

/** Times both on one cluster file. hbal is stopped once it has taken a fifth longer than the target needs, or 20 s. */
export function raceHbal(path: string, target: number, scratch: string) {
  const input = join(scratch, "hbal.txt");
  writeFileSync(input, hbalInput(clusterFromFileData(JSON.parse(readFileSync(path, "utf8")))));
  // The median of three, as one short run is at the mercy of the machine.
  const ours = [1, 2, 3].map(() => timedPlan(["balance", path]).seconds).sort((a, b) => a - b)[1]!;
  const begun = performance.now();
  const run = spawnSync("hbal", ["-t", input, "--ignore-dynu", "--no-disk-moves", "-g", "0.0001"], {
    encoding: "utf8",
    timeout: Math.ceil(1000 * Math.max(20, 1.2 * target * ours)),
  });
  const theirs = (performance.now() - begun) / 1000;
  const stopped = run.error?.code === "ETIMEDOUT";
  if (run.error?.code === "ENOENT") throw new Error("hbal is missing: install Debian's ganeti-htools package");
  if (!stopped && run.status !== 0) throw new Error(`hbal failed: ${run.stderr}`);
  const figure = `${stopped ? "over " : ""}${(theirs / ours).toFixed(0)}x (${ours.toFixed(2)} s, ${theirs.toFixed(1)} s)`;
  report(`faster than hbal, ${basename(path, ".json")}`, figure, `${target}x`, theirs / ours >= target);
}
