import fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { adviseOn } from "../../../src/advisors/oceanbase/advice/ask.js";
import { deploymentIn, deploymentSchema } from "../../../src/advisors/oceanbase/deployment/file.js";
import { startupOf } from "../../../src/advisors/oceanbase/deployment/startup.js";
import { surveyOfStartup } from "../../../src/advisors/oceanbase/deployment/views.js";
import { plan } from "../../../src/planner/questions/plan.js";
import { parseDocument } from "../../../src/protocol/files/document.js";

const SOUND = { home_path: "/srv/ob", cpu_count: 8, memory_limit: "24G", log_disk_size: "80G" };
const fileWith = (global, more = {}, others = {}) => ({
  "oceanbase-ce": { servers: ["192.0.2.7"], global: { ...SOUND, ...global }, ...more },
  ...others,
});
const fromText = async (text) =>
  startupOf("obd.yaml", await parseDocument("obd.yaml", deploymentIn(text), deploymentSchema));
const started = (file) => fromText(stringify(file));
const express = { "ocp-express": { depends: ["oceanbase-ce"] } };

test.each([
  // 6G goes to the system, and 2G and 2 cores to sys, whose log disk also covers 2G of the system's.
  [fileWith({}), { cpu: 6, memoryMb: 16 * 1024, logDiskMb: 48 * 1024 }],
  [fileWith({ log_disk_size: "10g", system_memory: 8192 }), { cpu: 6, memoryMb: 14 * 1024, logDiskMb: 5 * 1024 }],
  [fileWith({}, {}, express), { cpu: 5, memoryMb: 14 * 1024, logDiskMb: 42 * 1024 }],
  [fileWith({}, { servers: ["192.0.2.7", "192.0.2.8"] }), { cpu: 8, memoryMb: 18 * 1024, logDiskMb: 54 * 1024 }],
  [fileWith({ memory_limit: "4G", production_mode: false }), undefined],
])("file %# starts, with this largest tenant", async (file, largest) => {
  expect(await started(file)).toMatchObject({ faults: [], largest });
});

test.each([
  [fileWith({ home_path: null }), "a missing key", "global home_path /home/admin/observer"],
  [fileWith({ memory_limit: "8G" }), "OBD-2009", "global production_mode false"],
  [fileWith({ __min_full_resource_pool_memory: 2 ** 30 }), "OBD-2009", "global production_mode false"],
  [fileWith({ __min_full_resource_pool_memory: 2 ** 28 }), "4147", "global __min_full_resource_pool_memory 1073741824"],
  [fileWith({ memory_limit: "3G", production_mode: "False" }), "4147", "global memory_limit 4G"],
  [fileWith({ system_memory: "30G" }), "OBD-2010", "global system_memory 6G"],
  [fileWith({ system_memory: "23G" }), "too little memory", "global system_memory 6G"],
  [fileWith({ log_disk_size: "3G" }), "too little log disk", "global log_disk_size 4G"],
  [fileWith({ ocp_meta_tenant: { max_cpu: 7 } }), "too few cores", "global cpu_count 9"],
  [
    fileWith({ __min_full_resource_pool_memory: 3 * 2 ** 30 }, {}, express),
    "1235",
    "global __min_full_resource_pool_memory 2147483648",
  ],
  [fileWith({}, { servers: ["a", "b"].map((name) => ({ name, ip: "127.0.0.1" })) }), "OBD-1000", "b mysql_port 3881"],
])("file %# would not start: %s, mended by %s", async (file, error, change) => {
  const { faults, changes } = await started(file);
  expect([faults[0].error, Object.values(changes[0]).join(" ")]).toEqual([error, change]);
});

test("a size that is left to the machine is named", async () => {
  expect(await started(fileWith({ memory_limit: "0M", cpu_count: null }))).toMatchObject({
    unset: ["cpu_count", "memory_limit"],
    largest: undefined,
  });
});

test("the file is found in an indented paste, among prose, with CRLF", async () => {
  const paste = `It fails: why?\n\`\`\`yaml\n${stringify(fileWith({}))}\`\`\`\nMy settings: as above.`
    .replace(/^/gm, "  ")
    .replaceAll("\n", "\r\n");
  expect(await fromText(paste)).toEqual(await started(fileWith({})));
});

test.each([
  [fileWith({ memory_limit: "6.5G" }), /obd.yaml:7: oceanbase-ce.global.memory_limit: OBD refuses "6.5G"/],
  [fileWith({}, { version: "3.1.5" }), /OceanBase 3.x/],
  [fileWith({}, { include: "more.yaml" }), /opens no included file/],
  [fileWith({}, { servers: ["192.0.2.7", "192.0.2.7"] }), /listed twice/],
  [fileWith({}, { servers: ["a'b"] }), /is not an address/],
])("file %# is refused with its cause", (file, message) => expect(started(file)).rejects.toThrow(message));

const gigs = (...sizes) => fc.constantFrom(...sizes.map((size) => `${size}G`));
const sections = fc.record(
  {
    zone: fc.constantFrom("a", "b"),
    memory_limit: gigs(2, 4, 6, 11, 12, 16, 64, 200),
    system_memory: gigs(1, 5, 30),
    log_disk_size: gigs(1, 4, 15, 100),
    cpu_count: fc.constantFrom(1, 7, 15, 64),
    production_mode: fc.boolean(),
    rpc_port: fc.constantFrom(2881, 2882, 3882),
    data_dir: fc.constant("/data"),
    __min_full_resource_pool_memory: fc.constantFrom(2 ** 28, 2 ** 30, 5 * 2 ** 30),
  },
  { requiredKeys: [] },
);

test("the changes, once made, leave no fault, and the largest tenant fits but one MiB more does not", async () => {
  const door = {
    nameOf: String,
    plan: async (cluster, request) => plan(cluster, request, { maxMoves: 0, effort: 0.01 }),
  };
  const servers = fc.array(fc.tuple(fc.constantFrom("192.0.2.1", "192.0.2.2"), sections), {
    minLength: 1,
    maxLength: 4,
  });
  const property = fc.asyncProperty(sections, servers, fc.boolean(), async (global, list, hasConsole) => {
    const own = Object.fromEntries(list.map(([, section], index) => [`s${index}`, { ...section }]));
    const file = fileWith(
      global,
      { servers: list.map(([ip], index) => ({ name: `s${index}`, ip })), ...own },
      hasConsole && express,
    );
    for (const { section, key, value } of (await started(file)).changes) file["oceanbase-ce"][section][key] = value;
    const startup = await started(file);
    expect(startup.faults).toEqual([]);
    if (!startup.largest) return;
    const survey = surveyOfStartup("obd.yaml", startup);
    const { cpu, memoryMb, logDiskMb: logDisk } = startup.largest;
    const ask = (memory) =>
      adviseOn(survey.cluster, survey, { goal: "room", cpu, memory: `${memory}M`, logDisk: `${logDisk}M` }, door);
    expect(await ask(memoryMb)).toMatchObject({ report: { status: "done", warnings: [] } });
    expect((await ask(memoryMb + 1)).report.status).not.toBe("done");
  });
  await fc.assert(property, { seed: 2009, numRuns: Number(process.env.RUNS ?? 60) });
});
