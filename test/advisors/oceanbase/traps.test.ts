import { expect, test } from "vitest";
import { booksOf } from "../../../src/planner/rules/books.js";
import {
  asked,
  assumedIn,
  at,
  FORMS,
  GB,
  MB,
  only,
  server,
  survey,
  sysUnit,
  transcriptOf,
  unit,
  viewsOf,
  without,
} from "./support.js";

const REPORTS = ["GV$OB_SERVERS", "GV$OB_UNITS"];
const BOOKS = ["GV$OB_SERVERS", "DBA_OB_UNITS"];
const worldWith = (...units) => ({ servers: [server(1), server(2)], units: [sysUnit(1, 1), ...units] });
const unitIn = ({ cluster }, id) => cluster.units.find((each) => each.id === id);
const usedOn = ({ cluster }, host) => booksOf(cluster).get(at(host)).used;

test("1: a unit is its META row plus its user row, with the user row's CPU", () => {
  const world = worldWith(unit(1001, 1002, 1, 1.5, 6, { maxCpu: 3, data: 9 * GB }));
  const found = survey(transcriptOf(world, ...REPORTS));
  expect(found.cluster.units.map(({ id, tenant, pinned }) => [id, tenant, pinned])).toEqual([
    [1, "sys", true],
    [1001, "1002", false],
  ]);
  expect(unitIn(found, 1001).size).toEqual({
    milliCpu: 1500,
    maxMilliCpu: 3000,
    memoryMb: 6144,
    logDiskMb: 18_432,
    dataDiskMb: 9216,
  });
  expect(found.cluster.servers[0].reserved).toBeUndefined();
});

test.each([1, 1.75, 2, 6, 10, 12, 32, 100])("2: META's share of a %dG unit is known without its row", (memoryGb) => {
  const views = viewsOf({ ...worldWith(unit(1001, 1002, 2, 2, memoryGb)) });
  const userRows = views.GV$OB_UNITS.filter((row) => row.MIN_CPU !== null);
  const { size } = unitIn(survey(FORMS.tsv(views.GV$OB_SERVERS), FORMS.tsv(userRows)), 1001);
  expect([size.memoryMb, size.logDiskMb]).toEqual([memoryGb * 1024, memoryGb * 3072]);
});

test("3: an export of one tenant's rows understates neither its units nor the servers", () => {
  const world = worldWith(unit(1001, 1002, 1, 2, 8), unit(1002, 1004, 1, 4, 20));
  const rows = viewsOf(world).GV$OB_UNITS.filter((row) => row.TENANT_ID === 1002);
  const found = survey(
    transcriptOf(world, "GV$OB_SERVERS"),
    asked("SELECT * FROM GV$OB_UNITS WHERE TENANT_ID = 1002", rows),
  );
  expect(unitIn(found, 1001).size.memoryMb).toBe(8192);
  expect(usedOn(found, 1)).toMatchObject({ milliCpu: 7000, memoryMb: 30 * 1024, logDiskMb: 90 * 1024 });
  expect(found.unitsListed).toBe("some");
  expect(assumedIn(found)).toMatch(/1001.* no META row.*SELECT \* FROM oceanbase.DBA_OB_UNITS;/);
});

test("3: an export taken inside a user tenant is not the whole cluster, though its query has no filter", () => {
  const world = worldWith(unit(1001, 1002, 1, 2, 8), unit(1002, 1004, 1, 4, 20));
  const rows = viewsOf(world).GV$OB_UNITS.filter((row) => row.TENANT_ID === 1002);
  const found = survey(transcriptOf(world, "GV$OB_SERVERS"), asked("SELECT * FROM GV$OB_UNITS", rows));
  expect([found.unitsListed, unitIn(found, 1001).size.memoryMb]).toEqual(["some", 8192]);
});

test("3: bare columns that could be from either view are told apart by MEM_ASSIGNED", () => {
  const views = viewsOf(worldWith(unit(1001, 1002, 2, 2, 8)));
  for (const rows of [views.DBA_OB_UNITS, views.GV$OB_UNITS.filter((row) => row.MIN_CPU !== null)]) {
    const bare = only(rows, "UNIT_ID", "TENANT_ID", "SVR_IP", "SVR_PORT", "MIN_CPU", "MEMORY_SIZE");
    expect(unitIn(survey(FORMS.csv(views.GV$OB_SERVERS), FORMS.csv(bare)), 1001).size.memoryMb).toBe(8192);
  }
});

test.each([[REPORTS], [BOOKS], [[]]])("4: a migrating unit is one unit, counted once on each end (%j)", (views) => {
  const text = transcriptOf(worldWith(unit(1001, 1002, 2, 2, 8, { from: at(1) })), ...views);
  for (const spelling of [text, text.replace(/MIGRATE (IN|OUT)/g, "MIGRATING $1")]) {
    const found = survey(spelling);
    expect(unitIn(found, 1001)).toMatchObject({ server: at(1), migratingTo: at(2), size: { memoryMb: 8192 } });
    expect([usedOn(found, 1).memoryMb, usedOn(found, 2).memoryMb]).toEqual([10_240, 8192]);
  }
});

test.each([[REPORTS], [[]]])("4: a lingering copy is no unit, but takes room and bars its tenant (%j)", (views) => {
  const found = survey(
    transcriptOf(
      worldWith(unit(1001, 1002, 1, 2, 8, { lingersOn: at(2) })),
      ...views,
      ...(views.length ? ["DBA_OB_TENANTS"] : []),
    ),
  );
  expect(found.cluster.units.map(({ server }) => server)).toEqual([at(1), at(1)]);
  expect(found.cluster.servers[1]).toMatchObject({
    reserved: { milliCpu: 2000, memoryMb: 8192 },
    reservedFor: ["tenant t1002"],
  });
});

test("4: a unit that is being deleted takes room and is never moved", () => {
  const found = survey(transcriptOf(worldWith(unit(1001, 1002, 2, 2, 8, { status: "DELETING" }))));
  expect(unitIn(found, 1001)).toBeUndefined();
  expect(usedOn(found, 2).memoryMb).toBe(8192);
});

test("4: two copies with no STATUS need the books", () => {
  const views = viewsOf(worldWith(unit(1001, 1002, 2, 2, 8, { from: at(1) })));
  const read = () => survey(FORMS.csv(views.GV$OB_SERVERS), FORMS.csv(without(views.GV$OB_UNITS, "STATUS")));
  expect(read).toThrow(/unit 1001 is on both .*\n {2}SELECT \* FROM oceanbase.DBA_OB_UNITS;/);
});

test("5: an ungranted pool takes room that *_ASSIGNED does not show", () => {
  const world = worldWith(unit(1001, null, 1, 4, 16));
  const found = survey(transcriptOf(world));
  expect(unitIn(found, 1001)).toMatchObject({ pool: "p1999", pinned: false });
  expect(unitIn(found, 1001).tenant).toBeUndefined();
  expect(usedOn(found, 1)).toMatchObject({ milliCpu: 5000, memoryMb: 18 * 1024 });
  expect(assumedIn(survey(transcriptOf(world, ...REPORTS)))).toMatch(/No ungranted pool.*DBA_OB_UNITS;/);
  expect(() => survey(transcriptOf(world, ...REPORTS, "DBA_OB_RESOURCE_POOLS"))).toThrow(
    /pool p1999 is granted to no tenant.*\n.*DBA_OB_UNITS;/,
  );
});

test("6: capacity is MEM_CAPACITY, and MEMORY_LIMIT never stands in for it", () => {
  const views = viewsOf(worldWith());
  expect(survey(FORMS.csv(views.GV$OB_SERVERS)).cluster.servers[0].capacity.memoryMb).toBe(64 * 1024);
  expect(() => survey(FORMS.csv(without(views.GV$OB_SERVERS, "MEM_CAPACITY")))).toThrow(
    /no MEM_CAPACITY \(MEMORY_LIMIT will not do.*\n.*GV\$OB_SERVERS;/,
  );
});

test("7: MAX_CPU is held against CPU_CAPACITY_MAX, and MIN_CPU against CPU_CAPACITY", () => {
  const world = { ...worldWith(unit(1001, 1002, 2, 2, 8, { maxCpu: 20 })), hardLimit: 150 };
  const found = survey(transcriptOf(world));
  expect(found.cluster.servers[1].capacity).toMatchObject({ milliCpu: 16_000, maxMilliCpu: 24_000 });
  expect(usedOn(found, 2)).toMatchObject({ milliCpu: 2000, maxMilliCpu: 20_000 });
  const older = FORMS.csv(without(viewsOf(world).GV$OB_SERVERS, "CPU_CAPACITY_MAX"));
  const parameter = asked("SHOW PARAMETERS LIKE 'resource_hard%'", [
    { svr_port: 2882, name: "resource_hard_limit", value: 150 },
  ]);
  expect(survey(older, parameter).cluster.servers[0].capacity.maxMilliCpu).toBe(24_000);
});

test("8: what *_ASSIGNED shows beyond the units is taken, and less than the units frees nothing", () => {
  const servers = [server(1, { excess: { cpu: 1, memory: 2 * GB } }), server(2, { excess: { cpu: -1, memory: -GB } })];
  const found = survey(transcriptOf({ ...worldWith(unit(1001, 1002, 2, 2, 8)), servers }));
  expect(usedOn(found, 1)).toMatchObject({ milliCpu: 2000, maxMilliCpu: 2000, memoryMb: 4096 });
  expect(usedOn(found, 2)).toMatchObject({ milliCpu: 2000, memoryMb: 8192 });
  expect(assumedIn(found)).toContain(`${at(1)} (1 CPU, 2G memory)`);
});

test.each([1000, -1])("9: a hidden sys tenant, listed as unit %d, is no unit and takes no room", (id) => {
  const views = viewsOf({ servers: [server(1), server(2), server(3)], units: [sysUnit(1, 1)] });
  const hidden = [2, 3].map((host) => ({ ...views.GV$OB_UNITS[0], UNIT_ID: id, SVR_IP: `192.0.2.${host}` }));
  const found = survey(FORMS.tsv(views.GV$OB_SERVERS), FORMS.tsv([...views.GV$OB_UNITS, ...hidden]));
  expect(found.cluster.units.map((each) => each.id)).toEqual([1]);
  expect(usedOn(found, 2).memoryMb).toBe(0);
});

test("10: status comes from DBA_OB_SERVERS, and a dead server keeps its units", () => {
  const time = "2025-03-01 09:30:00.000001";
  const servers = [
    server(1, { stopTime: time }),
    server(2, { status: "INACTIVE" }),
    server(3, { status: "DELETING" }),
    server(4, { blockTime: time }),
  ];
  const world = { ...worldWith(unit(1001, 1002, 2, 2, 8)), servers };
  const found = survey(transcriptOf(world));
  expect(found.cluster.servers.map(({ status }) => status)).toEqual(["active", "inactive", "draining", "blocked"]);
  expect(unitIn(found, 1001).server).toBe(at(2));
  const unsure = survey(transcriptOf(world, ...BOOKS));
  expect(unsure.cluster.servers[1].status).toBe("inactive");
  expect(assumedIn(unsure)).toMatch(/taken as down: 192.0.2.2:2882. SELECT \* FROM oceanbase.DBA_OB_SERVERS;/);
});

test("11: servers that share an IP stay apart, a tenant's units may differ, and new columns shift nothing", () => {
  const servers = [server(1), server(1, { address: at(1, 3882), zone: "z2" })];
  const units = [sysUnit(1, 1), unit(1001, 1002, 1, 2, 8), unit(1002, 1002, 1, 4, 16, { address: at(1, 3882) })];
  const views = viewsOf({ servers, units });
  const later = views.GV$OB_UNITS.map(({ SVR_IP, ...rest }) => ({
    svr_ip: SVR_IP,
    DATA_DISK_SIZE: 0,
    NET_BANDWIDTH_WEIGHT: 4,
    ...rest,
  }));
  const found = survey(FORMS.csv(views.GV$OB_SERVERS), FORMS.csv(later));
  expect(found.cluster.units.slice(1).map(({ server, size }) => [server, size.memoryMb])).toEqual([
    [at(1), 8192],
    [at(1, 3882), 16_384],
  ]);
  expect(() => survey(FORMS.csv(views.GV$OB_SERVERS), FORMS.csv(without(later, "SVR_PORT")))).toThrow(
    /no SVR_PORT, and several servers have that IP/,
  );
});

test("12: ids of units, tenants and pools overlap, and ZONE_TYPE may be NULL", () => {
  const world = worldWith(unit(1002, 1004, 1, 1, 4, { pool: 1002 }), unit(1004, 1002, 2, 2, 8, { pool: 1004 }));
  const found = survey(transcriptOf(world).replaceAll("ReadWrite", "NULL     ").replaceAll("default_region", "NULL"));
  expect(found.cluster.units.slice(1).map(({ id, tenant, pool }) => [id, tenant, pool])).toEqual([
    [1002, "t1004", "p1002"],
    [1004, "t1002", "p1004"],
  ]);
});

test.each([
  ["CEIL", Math.ceil],
  ["ROUND", Math.round],
  ["FLOOR", Math.floor],
])("12: rows cut to GB by %s give the unit's true size", (name, round) => {
  const world = worldWith(unit(1001, 1002, 1, 2, 32), unit(1002, 1004, 1, 2, 6), unit(1003, 1006, 2, 2, 14));
  const rows = viewsOf(world).GV$OB_UNITS.map((row) => ({
    ...only([row], "SVR_IP", "SVR_PORT", "UNIT_ID", "TENANT_ID", "MIN_CPU", "MAX_CPU")[0],
    mem: round(row.MEMORY_SIZE / GB),
    log: round(row.LOG_DISK_SIZE / GB),
  }));
  const sizes = `${name}(memory_size/1024/1024/1024) mem, ${name}(log_disk_size / POW(1024, 3)) AS log`;
  const query = `select svr_ip, svr_port, unit_id, tenant_id, min_cpu, max_cpu,\n${sizes} from gv$ob_units`;
  const found = survey(transcriptOf(world, "GV$OB_SERVERS"), asked(query, rows));
  expect(found.cluster.units.slice(1).map(({ size }) => [size.memoryMb / 1024, size.logDiskMb / 1024])).toEqual([
    [32, 96],
    [6, 18],
    [14, 42],
  ]);
  expect(assumedIn(found)).toMatch(/rounded/);
});

test("rounding to MiB neither overfills a full server nor loses free room", () => {
  const odd = { memory: 5_000_000_000, logDisk: 15_000_000_001 };
  const servers = [server(1, { memory: 2 * GB + 2 * odd.memory }), server(2, { memory: 2 * odd.memory + 4096 * MB })];
  const units = [1, 1, 2, 2].map((host, index) => unit(1001 + index, 1002 + 2 * index, host, 1, 0, odd));
  const found = survey(transcriptOf({ servers, units: [sysUnit(1, 1), ...units] }));
  expect(unitIn(found, 1001).size.memoryMb).toBe(4769);
  expect(
    found.cluster.servers.map(({ capacity }, index) => capacity.memoryMb - usedOn(found, index + 1).memoryMb),
  ).toEqual([0, 4096]);
});
