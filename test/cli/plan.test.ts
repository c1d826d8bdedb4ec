import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { generate } from "../../bench/planner/shapes.js";
import { changesSince } from "../../src/planner/rules/basis.js";
import { toClusterFile } from "../../src/protocol/files/cluster-file.js";
import { parsePlanFile } from "../../src/protocol/files/plan-file.js";
import { address, clusterOf, playSafely } from "../planner/support.js";
import { ballast, scratchFile, scratchFolder, startBallast } from "../support/cli.js";

const textOf = (cluster) => JSON.stringify(toClusterFile(cluster));
const fileOf = (cluster) => scratchFile("cluster.json", textOf(cluster));
const sixAndFour = clusterOf([1, 1, 1, 1, 1, 1], [1, 1, 1, 1]);

async function planJson(cluster, goal: string, ...flags: string[]) {
  const { code, stdout } = await ballast(["plan", goal, "-", ...flags, "--json"], { input: textOf(cluster) });
  return { ...JSON.parse(stdout), code };
}

test("balance shows each move's reason and the loads, and says that it is optimal", async () => {
  const { code, stdout, stderr } = await ballast(["plan", "balance", fileOf(sixAndFour)]);
  expect([code, stderr]).toEqual([0, ""]);
  expect(stdout).toContain(`lowers ${address(1)} from 60.0% to 50.0%`);
  expect(stdout).toMatch(/10\.0\.0\.1:2882 +█+░+ +60\.0% +█+░+ +50\.0% +6 -> 5/);
  expect(stdout).toContain("1 move in 1 wave, copying 1G. This is optimal");
});

test("--json has the zone's weights", async () => {
  const cluster = clusterOf({ cpu: 50, memory: "1000G", units: [{ cpu: 20, memory: "100G" }] });
  expect(await planJson(cluster, "balance")).toMatchObject({
    code: 0,
    status: "done",
    lowerBound: 0,
    moves: [],
    zones: [{ zone: "z1", weights: { cpu: 0.8, memory: 0.2 } }],
  });
});

test("--tolerance, --max-moves and --add-server change the answer", async () => {
  const [wide, limited, grown] = await Promise.all([
    planJson(sixAndFour, "balance", "--tolerance", "11"),
    planJson(sixAndFour, "balance", "--max-moves", "0"),
    planJson(sixAndFour, "balance", "--add-server", "count=2", "--add-server", "spare:2882,Zone=z1,cpu=10"),
  ]);
  expect(wide).toMatchObject({ code: 0, moves: [] });
  expect(limited).toMatchObject({ code: 1, status: "partial", lowerBound: 1, moves: [] });
  expect(grown.zones[0].servers.map((server) => [server.address, server.unitsAfter])).toEqual(
    [address(1), address(2), "new-1:2882", "new-2:2882", "spare:2882"].map((server) => [server, 2]),
  );
});

test("--out saves the plan with its basis", async () => {
  const out = join(scratchFolder(), "plan.json");
  const { moves } = await planJson(sixAndFour, "drain", "--server", address(2), "--out", out);
  const saved = await parsePlanFile(out, readFileSync(out, "utf8"));
  expect([saved.goal, moves.length]).toEqual(["drain", 4]);
  expect(moves).toMatchObject(saved.moves);
  expect(changesSince(saved.basis, sixAndFour)).toEqual([]);
});

test("room gives each server's failed rules and the largest size that fits", async () => {
  const flags = "--zone z1 --cpu 1 --max-cpu 5 --memory 11G --tenant t1".split(" ");
  const { code, stdout } = await ballast(["plan", "room", fileOf(sixAndFour), ...flags]);
  expect(code).toBe(1);
  expect(stdout).toContain(
    "already holds a unit of tenant t1; max CPU: needs 5, free 4, short by 1; memory: needs 11G",
  );
  expect(stdout).toContain(`Largest that fits now: 6 CPU / 6G on ${address(2)}.`);
  expect(stdout).toContain("Impossible: zone z1 has no room for 1 CPU / 11G: the new unit");
});

test("failover fails when a unit would be stranded, and new hardware mends that", async () => {
  const cluster = clusterOf([{ size: 6, keepData: false }], [5]);
  const { code, stdout } = await ballast(["plan", "failover", fileOf(cluster)]);
  expect(code).toBe(1);
  expect(stdout).toMatch(/10\.0\.0\.1:2882 +1 +t1 +6 CPU \/ 6G +no +has no place; nearest is 10\.0\.0\.2:2882/);
  expect(await planJson(cluster, "failover", "--add-server", "z1")).toMatchObject({
    code: 0,
    servers: [{ restart: [1], wait: [] }, { restart: [], wait: [2] }, { server: "new-1:2882" }],
  });
});

test("a server over capacity is warned of and mended", async () => {
  const { code, stdout, stderr } = await ballast(["plan", "balance", fileOf(clusterOf([6, 6], []))]);
  expect([code, stderr]).toEqual([0, `warning: ${address(1)} is over capacity: CPU 12 of 10, memory 12G of 10G\n`]);
  expect(stdout).toContain("The plan mends what was warned of.");
});

test("a long search shows progress, and Ctrl-C prints the best plan so far", async () => {
  const cluster = { ...generate({ servers: 40, empty: 0.2 }), tolerancePercent: 0.01 };
  const { child, output, ended } = startBallast(["plan", "balance", fileOf(cluster), "--effort", "1000", "--json"]);
  await expect.poll(() => output.stderr).toContain("zone z1:");
  child.kill("SIGINT");
  const { code, stdout } = await ended;
  const result = JSON.parse(stdout);
  expect([code, result.status, result.reason]).toEqual([1, "partial", expect.stringContaining("interrupted")]);
  expect(playSafely(cluster, { goal: "balance" }, result)).not.toEqual(cluster);
});

test.each([
  ["balance FILE --tolerance 0", '--tolerance: "0" is not a number of points above 0'],
  ["balance FILE --effort fast", '--effort: "fast" is not a number'],
  ["balance FILE --add-server memory=64", "--add-server: memory: 64 has no unit"],
  ["balance FILE --add-server z9", "--add-server: there is no zone z9"],
  ["balance FILE --out FILE", "is the cluster file"],
  ["balance FILE --out /nonexistent/plan.json", "--out: /nonexistent/plan.json: no such file or directory"],
  ["balance FILE FILE", "servers[0].address: duplicate server"],
  ["drain FILE --server 10.0.0.3:2882", "there is no server 10.0.0.3:2882"],
  ["room FILE --zone z2 --cpu 1 --memory 1G", "there is no zone z2; the zones are z1"],
  ["room FILE --zone z1 --cpu 2 --max-cpu 1 --memory 1G", "--max-cpu: 1 is under --cpu, 2"],
])("plan %s is bad input", async (line, message) => {
  const file = fileOf(sixAndFour);
  const result = await ballast(["plan", ...line.split(" ").map((word) => (word === "FILE" ? file : word))]);
  expect(result).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(message) });
});
