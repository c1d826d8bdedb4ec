import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import * as library from "../../src/index.js";
import { ballast } from "../support/cli.js";
import { freePort, TestCluster } from "../support/cluster.js";

const { budget, createClient, normalise, parseCluster, place, planBalance, planDrain, planFailover, planRoom } =
  library;
const FILE = new URL("../../examples/cluster.yaml", import.meta.url).pathname;
const cluster = await parseCluster(readFileSync(FILE, "utf8"));
const [first, second, third] = cluster.servers.map(({ address }) => address);
const printed = async (line: string) => JSON.parse((await ballast([...line.split(" "), "--json"])).stdout);

test.each([
  ["balance --tolerance 2", () => planBalance(cluster, { tolerance: 2 })],
  ["balance --max-moves 0", () => planBalance(cluster, { maxMoves: 0 })],
  [`drain --server ${first}`, () => planDrain(cluster, { servers: [first] })],
  ["room --cpu 15 --memory 8G --tenant new", () => planRoom(cluster, { cpu: 15, memory: "8G", tenant: "new" })],
  ["failover", () => planFailover(cluster)],
])("the answer is that of `ballast plan %s`", async (line, ask) => {
  expect(await ask()).toEqual(await printed(`plan ${line} ${FILE}`));
});

test("a budget is that of `ballast budget`, and a stated key replaces its default", async () => {
  const services = ["cldb", "mapr-fileserver", "webserver", "nfs", "zookeeper", "nodemanager"];
  const { servicesMb, marginMb, availableMb } = await printed(`budget --memory 64G --services ${services}`);
  expect(budget({ memory: "64G", services })).toMatchObject({ servicesMb, marginMb, availableMb });
  const stated = budget({
    memory: "64G",
    services: [
      { name: "os", max: "1G" },
      { name: "db", min: "2G", critical: true },
    ],
  });
  expect(stated.services.map(({ name, memoryMb }) => `${name} ${memoryMb}`)).toEqual([
    "os 1024",
    "db 2048",
    "warden 655",
  ]);
  expect(stated.marginMb).toBe(931);
});

test("a request is normalised by the rules given, or else by the defaults", () => {
  expect(normalise("1536M")).toEqual({ askedMb: 1536, grantedMb: 2048, heapMb: 1638 });
  expect(normalise("9G").grantedMb).toBe(8192);
  expect(normalise("1100M", { scheduler: "capacity", minimum: "512M", heapPercent: 50 }).heapMb).toBe(768);
});

test("a unit goes to the least loaded server that may hold it, or is refused with each rule", () => {
  expect(place(cluster, { cpu: 1, memory: "1G" })).toEqual({ server: third });
  expect(place(cluster, { cpu: 1, memory: "1G", tenant: "web" })).toEqual({ server: second });
  expect(place(cluster, { cpu: 1, memory: "1G", runsOn: [first] })).toEqual({ server: first });
  expect(place(cluster, { cpu: 1, memory: "60G" }).refusal.servers).toContainEqual({
    server: third,
    failed: [{ rule: "memory", needed: 61_440, free: 57_344 }],
  });
});

test("an aborted check of failover claims nothing", async () => {
  expect(await planFailover(cluster, { signal: AbortSignal.abort() })).toMatchObject({
    status: "partial",
    servers: [],
  });
});

const twoZones = { servers: [cluster.servers[0], { ...cluster.servers[1], zone: "z2" }] };

test.each([
  [() => budget(), "node: is missing"],
  [() => budget({ memory: 65_536 }), "node.memory: 65536 has no unit"],
  [() => budget({ memory: "8G", services: ["cldbb"] }), "did you mean cldb?"],
  [() => budget({ memory: "8G", services: ["zk", "zookeeper"] }), "zk is named twice"],
  [() => normalise("-1G"), "memory: -1G is negative"],
  [() => normalise("1G", { minimum: "9G" }), "rules.minimum: is above the maximum"],
  [() => normalise("1G", { scheduler: "fifo" }), 'rules.scheduler: "fifo" is not fair or capacity'],
  [() => parseCluster(Buffer.from("{}")), "text: expected text"],
  [() => parseCluster("\nservers: [{}]", "a.yaml"), "a.yaml:2: servers[0].address: is missing"],
  [() => place(cluster, { cpu: 1, memroy: "1G" }), "unit.memroy: unknown key; did you mean memory?"],
  [() => place(cluster, { cpu: 2, maxCpu: 1, memory: "1G" }), "unit.maxCpu: 1 is under unit.cpu, 2"],
  [() => place(twoZones, { cpu: 1, memory: "1G" }), "name a zone; the zones are z1, z2"],
  [() => planRoom(cluster, { zone: "z9", cpu: 1, memory: "1G" }), "there is no zone z9"],
  [() => planBalance("cluster.yaml"), "cluster: expected a mapping"],
  [() => planBalance(parseCluster("{}")), "cluster: there are no servers"],
  [() => planBalance({ ...cluster, servers: [] }), "cluster.units[0].server: unit 1001 is on"],
  [() => planBalance(cluster, { effort: 0 }), "options.effort"],
  [() => planDrain(cluster, { servers: ["10.0.0.9:2882"] }), "there is no server 10.0.0.9:2882"],
  [() => createClient({ url: "127.0.0.1:2880", token: "t" }), "options.url[0]: expected a URL"],
  [() => createClient({ url: "http://127.0.0.1:2880" }), "options.token: is missing"],
  [() => createClient({ url: "https://127.0.0.1", token: "t", ca: "ca.pem" }), "not a path"],
])("bad input is named: %#, $1", async (call, message) => {
  const error = await (async () => call())().catch((thrown) => thrown);
  expect(error).toBeInstanceOf(library.InputError);
  expect(error.message).toContain(message);
});

test("the client reaches a real root service, and each kind of failure has its class", async () => {
  const live = await TestCluster.forTest({ servers: 0 });
  const [url, token] = [live.read("root.url"), live.read("admin.token")];
  const nowhere = `http://127.0.0.1:${await freePort()}`;
  const client = createClient({ url: `${nowhere}, ${url}/`, token: `${token}\n` });
  expect(await client.exportCluster()).toMatchObject({ servers: [], units: [] });
  await expect(client.dropTenant({ tenant: "none" })).rejects.toSatisfy(
    (error) => error instanceof library.Refused && error.code === "unknown_tenant",
  );
  await expect(client.migrate({ unit: 1, to: "x" })).rejects.toThrow(library.InputError);
  await expect(createClient({ url, token: "wrong" }).status()).rejects.toThrow(library.OperationError);
  await expect(createClient({ url: nowhere, token }).status()).rejects.toThrow(library.Unreachable);
});
