import { expect, test } from "vitest";
import { generate } from "../../bench/planner/shapes.js";
import {
  clusterFromFileData,
  parseClusterFile,
  parseClusterFiles,
  toClusterFile,
} from "../../src/protocol/files/cluster-file.js";

const SERVERS = `servers:
  - { address: 10.0.0.1:2882, zone: z1, cpu: 10, memory: 64G }
  - { address: 10.0.0.2:2882, zone: z2, cpu: 10, memory: 64G }
`;
const UNIT = "id: 1, tenant: acme, server: 10.0.0.1:2882, cpu: 1.5, memory: 6G";
const withUnits = (...units: string[]) => `${SERVERS}units:\n${units.map((unit) => `  - { ${unit} }\n`).join("")}`;

test("what is left out has its default", async () => {
  const { servers, units, tolerancePercent } = await parseClusterFile("c.yaml", withUnits(UNIT));
  expect(tolerancePercent).toBe(5);
  expect(servers[0]).toEqual({
    address: "10.0.0.1:2882",
    zone: "z1",
    status: "active",
    capacity: { milliCpu: 10_000, maxMilliCpu: 10_000, memoryMb: 65_536, logDiskMb: Infinity, dataDiskMb: Infinity },
  });
  const size = { milliCpu: 1500, maxMilliCpu: 1500, memoryMb: 6144, logDiskMb: 0, dataDiskMb: 0 };
  expect(units).toEqual([{ id: 1, tenant: "acme", server: "10.0.0.1:2882", size, pinned: false, keepData: true }]);
});

test("every key survives being written and read again", async () => {
  const cluster = clusterFromFileData({
    parameters: { server_balance_cpu_mem_tolerance_percent: 2.5, resource_hard_limit: 150 },
    servers: [
      {
        address: "a:1",
        zone: "z",
        cpu: 7.001,
        memory: "30039M",
        logDisk: "1T",
        dataDisk: 0,
        status: "DRAINING",
        labels: ["ssd"],
      },
      {
        address: "[::1]:2",
        zone: "z",
        cpu: 4,
        maxCpu: 5,
        memory: "1.5G",
        reserved: { memory: "1M" },
        reservedFor: ["pool p"],
      },
    ],
    units: [
      {
        id: 7,
        pool: "p",
        server: "a:1",
        migratingTo: "[::1]:2",
        cpu: 0.001,
        maxCpu: 2,
        memory: "1M",
        logDisk: "3M",
        dataDisk: "5M",
      },
      { id: 8, tenant: "t", server: "a:1", cpu: 0, memory: 0, pinned: true, keepData: false, runsOn: ["ssd"] },
    ],
  });
  expect(cluster.servers.map((server) => server.capacity.maxMilliCpu)).toEqual([10_501, 5000]);
  for (const each of [cluster, generate({ servers: 8, zones: 2, overcommit: true, disks: true, pinned: 0.3 })]) {
    expect(await parseClusterFile("c.json", JSON.stringify(toClusterFile(each)))).toStrictEqual(each);
  }
});

test("several files are one cluster, in any order", async () => {
  const files = [
    { name: "units.yaml", text: `units: [{ ${UNIT} }]\nparameters: { resource_hard_limit: 200 }` },
    { name: "servers.yaml", text: SERVERS },
  ];
  const { servers, units } = await parseClusterFiles(files);
  expect([servers[0].capacity.maxMilliCpu, units.length]).toEqual([20_000, 1]);
  await expect(
    parseClusterFiles([...files, { name: "more.yaml", text: "parameters: { resource_hard_limit: 100 }" }]),
  ).rejects.toThrow("more.yaml:1: parameters.resource_hard_limit: an earlier file says 200");
});

test.each([
  [withUnits(`${UNIT}, pined: true`), "c.yaml:5: units[0].pined: unknown key; did you mean pinned?"],
  [
    withUnits(UNIT.replace("0.1:", "0.9:")),
    "c.yaml:5: units[0].server: unit 1 is on 10.0.0.9:2882, which is not among",
  ],
  [withUnits(UNIT, UNIT), "c.yaml:6: units[1].id: duplicate unit id 1"],
  [withUnits(UNIT.replace("6G", "-6G")), "c.yaml:5: units[0].memory: -6G is negative"],
  [withUnits(UNIT.replace("6G", "100")), "c.yaml:5: units[0].memory: 100 has no unit; write 100M"],
  [withUnits(`${UNIT}, maxCpu: 1`), "units[0].maxCpu: 1 is under unit 1's cpu, 1.5"],
  [withUnits(`${UNIT}, migratingTo: 10.0.0.2:2882`), "10.0.0.2:2882 is in zone z2, and units never leave z1"],
  [SERVERS.replace("0.2:", "0.1:"), "c.yaml:3: servers[1].address: duplicate server 10.0.0.1:2882"],
  [SERVERS.replace("zone: z1, ", ""), "c.yaml:2: servers[0].zone: is missing"],
  [`version: 2\n${SERVERS}`, "c.yaml:1: version: this Ballast reads version 1, not 2"],
  ["", "c.yaml: the file is empty"],
])("a bad file names the entry and the cause: %#", async (text, message) => {
  await expect(parseClusterFile("c.yaml", text)).rejects.toThrow(message);
});
