import { describe, expect, test } from "vitest";
import { drain, exportOf, failover, room } from "./asking.js";
import { asked, at, GB, only, server, transcriptOf, unit, viewsOf } from "./support.js";

const sys = (id, host) => unit(id, 1, host, 2, 5, { config: 1 });
const names = { 1002: "wiki", 1004: "mail" };

/** Zone N has the servers N1 and N2, with a unit of sys and one of wiki on N1. */
function zones(count, more = {}, down = []) {
  const rows = Array.from({ length: count }, (_, index) => index + 1);
  const host = (number) =>
    server(number, { zone: `z${Math.floor(number / 10)}`, status: down.includes(number) ? "INACTIVE" : "ACTIVE" });
  return {
    names,
    servers: rows.flatMap((row) => [host(10 * row + 1), host(10 * row + 2)]),
    units: rows.flatMap((row) => [
      sys(row, 10 * row + 1),
      unit(1000 + row, 1002, 10 * row + 1, 3, 12, { config: 1001 }),
    ]),
    ...more,
  };
}

describe("failover", () => {
  const withTenants = (world, columns) =>
    exportOf(world, ["DBA_OB_TENANTS"]) +
    asked(
      "SELECT * FROM DBA_OB_TENANTS",
      viewsOf(world).DBA_OB_TENANTS.map((row) => ({ ...row, ...columns })),
    );

  test.each([
    [1, "FULL{1}@z1", {}, "stops"],
    [2, "FULL{1}@z1, FULL{1}@z2", {}, "stops"],
    [2, "FULL{1}@z1, FULL{1}@z2", { ARBITRATION_SERVICE_STATUS: "ENABLED" }, "goes on"],
    [2, "READONLY{1}@z1, FULL{1}@z2", {}, "goes on"],
    [3, "F@z1,F@z2,F@z3", {}, "goes on"],
    [3, "FULL{1}@z1, FULL{1}@z2, LOGONLY{1}@z3", {}, "goes on"],
    [3, "FULL{1}@z1, FULL{1}@z2, READONLY{1}@z3", {}, "stops"],
    [3, "FULL{1}@z1, FULL{1}@z2, COLUMNSTORE{1}@z3", {}, "stops"],
    [3, "F@z1,F@z2,F@z3", { PREVIOUS_LOCALITY: "F@z1,F@z2" }, "may stop"],
    [2, "F@z1,F@z2,F@z3", {}, "may stop"],
    [3, null, {}, "may stop"],
    [1, null, {}, "stops"],
  ])("with %d zones and LOCALITY %s %j, losing z1's replica: %s", (count, LOCALITY, more, service) => {
    const { status, servers } = failover(withTenants(zones(count), { LOCALITY, ...more }), at(11));
    const those = (kind) => (service === kind ? ["sys", "wiki"] : []);
    expect(servers[0].replicas).toMatchObject({ stops: those("stops"), mayStop: those("may stop") });
    expect(status).toBe({ stops: "impossible", "may stop": "partial", "goes on": "done" }[service]);
  });

  test("a replica that is down already leaves no other to spare, unless there are five", () => {
    const lost = (count) =>
      failover(exportOf(zones(count, {}, [31]))).servers.filter(({ status }) => status !== "done");
    expect(lost(3).map(({ server, replicas }) => [server, replicas.rebuild])).toEqual(
      [11, 21].map((host) => [at(host), "noMajority"]),
    );
    expect(lost(5)).toEqual([]);
  });

  test("service that goes on is told from room to rebuild, and no other unit makes way", () => {
    const world = zones(3);
    world.servers.push(server(13));
    world.units.push(unit(2001, null, 12, 7, 50, { pool: 7 }), unit(2002, null, 13, 14, 5, { pool: 8 }));
    world.servers[1].memory = 60 * GB;
    const { reason, servers } = failover(exportOf(world), at(11));
    expect(reason).toBe("service goes on, but losing 1 of 1 server, one at a time, would leave no room to rebuild");
    expect(servers[0]).toMatchObject({ wait: [1], stranded: [{ unit: 1001 }] });
  });

  test("nothing is rebuilt while enable_rereplication is off", () => {
    expect(failover(exportOf(zones(3, { rereplicates: false })), at(11)).servers[0].replicas.rebuild).toBe(
      "switchedOff",
    );
  });

  test("an export without LOCALITY is told to add it", () => {
    expect(failover(exportOf(zones(3), ["LOCALITY"])).reason).toMatch(
      /^the export does not show the LOCALITY of sys, wiki; .*DBA_OB_TENANTS$/,
    );
  });
});

describe("room", () => {
  const text = exportOf(zones(1));

  test.each([
    [{ cpu: 1000, memory: 4096 }, 1235, "--memory 5G"],
    [{ cpu: 500, memory: 5120 }, 4659, "--cpu 1"],
    [{ cpu: 1000, memory: 5120, logDisk: 1024 }, 4659, "--log-disk 2G"],
    [{ cpu: 999, memory: 512 }, 4659, "--cpu 1 --memory 5G --log-disk 2G"],
    [{ grow: "wiki", memory: 4096 }, 1235, "--memory 5G"],
    [{ grow: "wiki", cpu: 500 }, 4659, "--cpu 1"],
  ])("%j gets error %d, and %s passes", async (question, code, flags) => {
    const { status, oceanbase, lastLine, statements } = await room(text, question);
    expect([status, oceanbase.error.code, statements]).toEqual(["impossible", code, []]);
    expect(lastLine).toMatch(new RegExp(`error ${code}.* The least that passes is ${flags}\\.$`));
  });

  test("the floor is the export's, or else its default, and no size under it is offered", async () => {
    const small = zones(1, { floor: 2 * GB, servers: [server(11, { memory: 20 * GB })] });
    expect(await room(exportOf(small), { cpu: 1000, memory: 2048 })).toMatchObject({
      status: "done",
      largest: [{ memoryMb: 3072 }],
    });
    const bare = exportOf(small, ["GV$OB_PARAMETERS"]);
    expect((await room(bare, { cpu: 1000, memory: 2048 })).lastLine).toMatch(/5G floor .*its default/);
    expect((await room(bare, { cpu: 1000, memory: 5120 })).largest).toEqual([]);
  });

  test("memory shrinks until the memstore would be 90% full", async () => {
    const full = exportOf(zones(1, { memstoreFill: 0.75 }));
    expect((await room(full, { grow: "wiki", memory: 10_239 })).lastLine).toMatch(
      /1235: the memstore.*--memory 10G\.$/,
    );
    expect((await room(full, { grow: "wiki", memory: 10_240 })).statements).toEqual([
      "ALTER RESOURCE UNIT `c1001` MEMORY_SIZE '10G';",
    ]);
  });

  const shared = zones(1, { servers: [server(11, { memory: 40 * GB })] });
  shared.units.push(unit(1011, 1004, 11, 3, 12, { config: 1001, iops: 5000 }));

  test("a shared config is refused with 4624, so the tenant gets its own, with the same IOPS", async () => {
    const { oceanbase, statements, lastLine } = await room(exportOf(shared), { grow: "wiki", memory: 20_480 });
    expect(oceanbase.error).toEqual({ code: 4624, message: expect.stringMatching(/mail .*needs 16G, free 11G/) });
    expect(lastLine).toMatch(/provided that wiki gets a unit config of its own/);
    expect(statements).toEqual([
      "CREATE RESOURCE UNIT wiki_3c_20480m MAX_CPU 3, MIN_CPU 3, MEMORY_SIZE '20G', LOG_DISK_SIZE '36G', MAX_IOPS 5000;",
      "ALTER RESOURCE POOL `p1002` UNIT 'wiki_3c_20480m';",
    ]);
  });

  test("a name that is not plain reaches no statement", async () => {
    const odd = exportOf({ ...shared, names: { 1002: "a'; DROP" } }).replace("p1002", "p`;02");
    expect((await room(odd, { grow: "1002", memory: 20_480 })).statements.join("\n")).toMatch(
      /^CREATE RESOURCE UNIT a___drop_3c_20480m .*\nALTER RESOURCE POOL <POOL_NAME of pool 1002> UNIT/,
    );
  });

  test.each([
    [zones(2), { units: 2, zone: ["z1"] }, /ask about z2 too/],
    [zones(1, { frozenTenant: 1002 }), { units: 2 }, /enable_rebalance is off in tenant wiki/],
    [
      zones(1, { units: [...zones(1).units, unit(1009, 1002, 12, 3, 12, { status: "DELETING" })] }),
      { units: 2 },
      /being deleted/,
    ],
    [zones(3, {}, [31]), { memory: 20_480 }, /not active \(192.0.2.31:2882\)/],
    [zones(1, { servers: [server(11, { status: "DELETING" })] }), { memory: 20_480 }, /not active/],
  ])("growth %# gets error 4179", async (world, question, cause) => {
    expect((await room(exportOf(world), { grow: "wiki", ...question })).oceanbase.error).toEqual({
      code: 4179,
      message: expect.stringMatching(cause),
    });
  });

  const pool = { cpu: 1000, memory: 5120 };
  test.each([
    [["LOG_DISK_CAPACITY"], pool, /LOG_DISK_CAPACITY/],
    [["DBA_OB_UNITS", "DBA_OB_RESOURCE_POOLS"], pool, /an ungranted pool/],
    [["LOG_DISK_ASSIGNED", "LOG_DISK_SIZE"], pool, /LOG_DISK_SIZE of every unit/],
    [["DBA_OB_TENANTS"], { ...pool, tenant: "mail" }, /the tenants' names/],
    [["GV$OB_MEMSTORE"], { grow: "wiki", memory: 6144 }, /MEMSTORE_USED/],
    [["UNIT_CONFIG_ID"], { grow: "wiki", memory: 20_480 }, /UNIT_CONFIG_ID/],
  ])("without %j, a yes is withheld", async (lacks, question, what) => {
    const { status, lastLine, statements, script } = await room(exportOf(shared, lacks), question);
    expect([status, statements]).toEqual(["partial", []]);
    expect(lastLine).toMatch(
      new RegExp(`^Unsure: the export does not show .*${what.source}.*; add the output of SELECT`),
    );
    expect(script.split("\n").at(-1)).toMatch(/^-- Unsure/);
  });

  test("a fit within a rounded size's last digit is no yes", async () => {
    const rows = viewsOf(shared).GV$OB_SERVERS.map(({ MEM_CAPACITY, ...row }) => ({
      ...row,
      MEM_CAPACITY_GB: "40.00",
    }));
    const rounded = asked("SELECT * FROM GV$OB_SERVERS", rows) + transcriptOf(shared, "DBA_OB_UNITS");
    expect((await room(rounded, { cpu: 1000, memory: 11 * 1024 })).lastLine).toMatch(/^Unsure.*rounded/);
    expect((await room(rounded, { cpu: 1000, memory: 11 * 1024 - 11 })).status).toBe("done");
  });

  test("units without ids can grow, but are never moved", async () => {
    const world = zones(1);
    const rows = viewsOf(world).GV$OB_UNITS.map((row) => ({
      TENANT_NAME: { 1: "sys", 1001: "META$1002", 1002: "wiki" }[row.TENANT_ID],
      ...only([row], "SVR_IP", "MIN_CPU", "MAX_CPU", "MEMORY_SIZE", "LOG_DISK_SIZE")[0],
    }));
    const idless =
      transcriptOf(world, "GV$OB_SERVERS") +
      asked("SELECT a.* FROM GV$OB_UNITS a JOIN DBA_OB_TENANTS b USING (TENANT_ID)", rows);
    expect((await room(idless, { grow: "wiki", memory: 16_384 })).lastLine).toMatch(
      /^It fits now, on 192.0.2.11:2882, provided that no ungranted pool/,
    );
    expect((await room(idless, { grow: "wiki", memory: 56 * 1024 })).lastLine).toMatch(/^Unsure.*ungranted pool/);
    expect(await room(idless, { grow: "wiki", memory: 62 * 1024 })).toMatchObject({ status: "partial", moves: [] });
  });
});

describe("drain", () => {
  const deletion = (host) => `ALTER SYSTEM DELETE SERVER '${at(host)}';`;

  test.each([
    ["holds a sys unit", zones(1), 11],
    ["is down", zones(3, {}, [31]), 31],
  ])("a server that %s is emptied by DELETE SERVER", async (_, world, host) => {
    const { status, statements, moves } = await drain(exportOf(world), at(host));
    expect([status, statements, moves.map(({ to }) => to)]).toEqual([
      "done",
      [deletion(host)],
      [at(host + 1), at(host + 1)],
    ]);
  });

  test("room is made by hand first, where DELETE SERVER alone would be refused", async () => {
    const world = zones(3, { rereplicates: false }, [31]);
    world.servers.push(server(33, { zone: "z3", memory: 10 * GB }));
    world.servers[5].memory = 19 * GB;
    world.units.push(unit(2001, null, 32, 1, 9));
    const { status, statements } = await drain(exportOf(world), at(31));
    expect([status, statements[1], statements[2], statements.at(-1)]).toEqual([
      "done",
      `ALTER SYSTEM MIGRATE UNIT 2001 DESTINATION '${at(33)}';`,
      "ALTER SYSTEM SET enable_rereplication = true;",
      deletion(31),
    ]);
  });

  test("a dead server with a tenant's only replica is never deleted", async () => {
    const world = zones(1, {}, [12]);
    world.units[1].address = at(12);
    const { status, statements, lastLine } = await drain(exportOf(world), at(12));
    expect([status, statements, lastLine]).toEqual(["impossible", [], expect.stringContaining("no majority")]);
  });
});
