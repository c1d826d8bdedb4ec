import { describe, expect, test } from "vitest";
import { asked, at, FORMS, GB, server, sysUnit, transcriptOf, unit, viewsOf } from "../advisors/oceanbase/support.js";
import { ballast, scratchFile } from "../support/cli.js";

const piped = (input: string, ...args: string[]) => ballast([...args, "-"], { input });
const planned = async (input: string, ...args: string[]) =>
  JSON.parse((await piped(input, "plan", ...args, "--json")).stdout);
const statementsIn = (script: string) => script.split("\n").filter((line) => line !== "" && !line.startsWith("--"));
const tenantsOn = (host: number, ...ids: number[]) => ids.map((id) => unit(id, 2 * id - 1000, host, 2, 8));

const lopsided = { servers: [server(1), server(2)], units: [unit(1, 1, 1, 2, 8), ...tenantsOn(1, 1001, 1002, 1003)] };

describe("every plan command takes OceanBase's views", () => {
  test("as several files of different forms, and as the cluster file that export makes of them", async () => {
    const views = viewsOf(lopsided);
    const files = [
      scratchFile("units.csv", FORMS.csv(views.DBA_OB_UNITS)),
      scratchFile("servers.tsv", FORMS.tsv(views.GV$OB_SERVERS)),
    ];
    const exported = await ballast(["export", ...files]);
    expect(exported.stderr).toMatch(/Counted:\n {2}GV\$OB_SERVERS, 2 rows at .*MEM_CAPACITY.*Assumed:/s);
    for (const question of [["balance"], ["drain", "--server", at(2)]]) {
      const { oceanbase, ...direct } = JSON.parse((await ballast(["plan", ...question, ...files, "--json"])).stdout);
      const second = await planned(exported.stdout, ...question);
      expect([direct.status, direct.moves]).toEqual([second.status, second.moves]);
      expect(oceanbase.counted.map(({ view }) => view)).toEqual(["GV$OB_SERVERS", "DBA_OB_UNITS"]);
    }
  });

  test("and says unit by unit why nothing can move", async () => {
    const servers = [server(1), server(2, { logDisk: 50 * GB })];
    const units = [sysUnit(1, 1), unit(1001, 1002, 1, 6, 24), unit(1002, 1004, 1, 1, 5), unit(1003, 1004, 2, 1, 5)];
    const { code, stdout } = await piped(transcriptOf({ servers, units }), "plan", "balance");
    expect(code).toBe(1);
    expect(stdout).toMatch(/ 1 +sys .* is left alone: it is the sys tenant's/);
    expect(stdout).toMatch(/1001 +t1002 .* log disk: needs 72G, free 35G, short by 37G/);
    expect(stdout).toMatch(/1002 +t1004 .* already holds a unit of tenant t1004/);
    expect(stdout).toContain("OceanBase's own rule would then move nothing");
  });

  test("but asks for the units where the answer depends on them", async () => {
    const rows = viewsOf(lopsided).DBA_OB_UNITS.slice(1, 2);
    const partial =
      transcriptOf(lopsided, "GV$OB_SERVERS") + asked("SELECT * FROM DBA_OB_UNITS WHERE TENANT_ID = 1002", rows);
    for (const question of [["failover"], ["drain", "--server", at(1)]]) {
      const { code, stderr } = await piped(partial, "plan", ...question);
      expect([code, stderr]).toEqual([2, expect.stringContaining("\n  SELECT * FROM oceanbase.DBA_OB_UNITS;")]);
    }
    expect(await planned(partial, "balance")).toMatchObject({ status: "partial", moves: [{ unit: 1001 }] });
  });

  test.each([
    [["export", "--from", "mysql://root:hunter2@localhost"], /leave the password out/],
    [["plan", "balance", "--from", "http://root:hunter2@localhost"], /write it like mysql:/],
    [["plan", "balance", "--from", "mysql://localhost?password=hunter2"], /only options/],
    [["plan", "balance", "--from", "mysql://localhost", "-"], /files or --from, not both/],
    [["plan", "balance", "--sql", "--json", "-"], /cannot be used with/],
    [["plan", "room", "--server", at(9), "--cpu", "1", "--memory", "5G", "-"], /no server 192.0.2.9:2882/],
    [["plan", "room", "--cpu", "1", "-"], /--memory is missing/],
    [["plan", "room", "--grow", "t1002", "-"], /say what grows/],
    [["plan", "room", "--grow", "t102", "--cpu", "3", "-"], /did you mean t1002/],
    [["plan", "room", "--zone", "z1,z7", "--cpu", "3", "--memory", "5G", "-"], /no zone z7/],
  ])("%j is refused", async (args, message) => {
    const { code, stderr } = await ballast(args, { input: transcriptOf(lopsided) });
    expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
    expect(stderr).not.toContain("hunter2");
  });
});

describe("the last line and the exit status", () => {
  const deployment =
    "oceanbase-ce:\n  servers: [192.0.2.7]\n  global:\n    home_path: /srv/ob\n    cpu_count: 8\n    log_disk_size: 40G\n";
  const [small, large] = ["8G", "16G"].map((limit) => `${deployment}    memory_limit: ${limit}\n`);
  const pool = ["room", "--cpu", "1", "--memory", "9G"];

  test.each([
    [["failover"], transcriptOf(lopsided), 1, /^Losing 1 of 2 servers, .* would stop sys, t1002, t1004, t1006\.$/],
    [pool, transcriptOf(lopsided, "GV$OB_SERVERS"), 1, /^Unsure: .*ungranted pool.*DBA_OB_UNITS\.$/],
    [pool, `My file:\n${small}${transcriptOf(lopsided)}`, 0, /^It fits now/],
    [["room"], large, 0, /^It would start, provided .* has 6 CPU, 9G of memory and 27G of log disk\.$/],
    [pool, large, 0, /^It fits now, on 192.0.2.7:2882\.$/],
    [["failover"], small, 1, /^It would not start: production_mode.* With 1 change it would/],
    [["room"], deployment, 1, /^Unsure: the file leaves memory_limit to the machines/],
  ])("of %j, case %#", async (args, input, status, lastLine) => {
    const { code, stdout } = await piped(input, "plan", ...args);
    expect([code, stdout.trimEnd().split("\n").at(-1)]).toEqual([status, expect.stringMatching(lastLine)]);
  });
});

describe("--sql", () => {
  test("switches balancing off, waits after each wave, and leaves switching on to the reader", async () => {
    const servers = [1, 2, 3].map((host) => server(host, { memory: 20 * GB }));
    const units = [unit(1001, 1002, 1, 1, 14), unit(1002, 1004, 2, 1, 8), unit(1, 1, 3, 1, 10)];
    const { code, stdout } = await piped(transcriptOf({ servers, units }), "plan", "drain", "--server", at(1), "--sql");
    const wait = (id) => [
      expect.stringMatching(`DBA_OB_UNITS WHERE UNIT_ID IN \\(${id}\\) AND MIGRATE_FROM`),
      "UNION ALL",
      expect.stringMatching(/GV\$OB_UNITS .*;$/),
    ];
    expect(code).toBe(0);
    expect(statementsIn(stdout)).toEqual([
      "ALTER SYSTEM SET enable_rebalance = false;",
      `ALTER SYSTEM MIGRATE UNIT 1002 DESTINATION '${at(3)}';`,
      ...wait(1002),
      `ALTER SYSTEM MIGRATE UNIT 1001 DESTINATION '${at(2)}';`,
      ...wait(1001),
    ]);
    expect(stdout).toMatch(/own rule would then move 1 unit:\n-- +z1: .*: unit 1002 to 192.0.2.1:2882/);
    expect(stdout).toMatch(/\n-- ALTER SYSTEM SET enable_rebalance = true;\n$/);
  });

  test("has no statement when nothing moves, and keeps names inside comments", async () => {
    const names = { 1002: "a\nDROP TENANT b;", 1004: "c\rDROP TENANT d;", 1006: "e'; \\! f" };
    const text = Object.values(
      viewsOf({
        ...lopsided,
        names,
        units: [unit(1, 1, 3, 2, 8), ...lopsided.units.slice(1)],
        servers: [1, 2, 3].map((host) => server(host)),
      }),
    )
      .map(FORMS.quotedCsv)
      .join("");
    const { stdout } = await piped(text, "plan", "drain", "--server", at(1), "--sql");
    expect(stdout).toContain("tenant a<U+000A>DROP TENANT b,");
    expect(
      statementsIn(stdout).filter((line) => !/^(ALTER SYSTEM (SET|MIGRATE)|SELECT UNIT_ID|UNION ALL)/.test(line)),
    ).toEqual([]);
    expect(statementsIn((await piped(text, "plan", "drain", "--server", at(2), "--sql")).stdout)).toEqual([]);
  });
});

describe("plan room", () => {
  const zones = {
    hardLimit: 150,
    servers: [1, 2, 3, 4].map((host) => server(host, { zone: host < 3 ? "z1" : "z2", logDisk: 100 * GB })),
    units: [sysUnit(1, 1), ...tenantsOn(1, 1001), ...tenantsOn(2, 1002), unit(1003, 1002, 3, 2, 8)],
  };
  const text = transcriptOf(zones);

  test("answers 4733 with the rule that stops each server, and the move that cures it", async () => {
    const report = await planned(text, "room", "--cpu", "2", "--memory", "30G");
    expect(report.oceanbase.error).toMatchObject({ code: 4733, message: expect.stringContaining("zone z1") });
    expect(report.refusals.map(({ failed }) => failed)).toEqual([
      ...[70, 76, 76].map((freeGb) => [{ rule: "logDisk", needed: 90 * 1024, free: freeGb * 1024 }]),
      [],
    ]);
    expect(report).toMatchObject({ status: "done", moves: [{ wave: 1 }], servers: [expect.any(String), at(4)] });
    expect((await planned(text, "room", "--cpu", "2", "--memory", "30G", "--log-disk", "70G")).moves).toEqual([]);
  });

  test("checks MAX_CPU against the overcommit, and knows a tenant by its id", async () => {
    const report = await planned(
      text,
      "room",
      "--zone",
      "z2",
      "--cpu",
      "1",
      "--max-cpu",
      "23",
      "--memory",
      "5G",
      "--tenant",
      "1002",
    );
    expect(report.refusals[0].failed).toEqual([
      { rule: "oneUnitPerServer", owner: "tenant t1002" },
      { rule: "maxCpu", needed: 23_000, free: 22_000 },
    ]);
    expect(report.server).toBe(at(4));
  });

  test("asks about one named server, though another has room", async () => {
    const report = await planned(text, "room", "--server", at(3), "--cpu", "2", "--memory", "30G");
    expect(report).toMatchObject({ status: "done", servers: [at(3)], moves: [{ unit: 1003, to: at(4) }] });
    expect(report).toMatchObject({
      refusals: [{ server: at(3), failed: [{ rule: "logDisk" }] }],
      largest: [{ server: at(3) }],
    });
    expect(report.oceanbase.error.code).toBe(4624);
  });

  test("accepts the largest size that it shows, in every zone, and not one step more", async () => {
    const ask = (milliCpu, memoryMb) =>
      planned(
        text,
        "room",
        "--units",
        "2",
        "--cpu",
        `${milliCpu / 1000}`,
        "--memory",
        `${memoryMb}M`,
        "--max-moves",
        "0",
      );
    const [{ milliCpu, memoryMb }] = (await ask(1000, 5120)).largest;
    expect([milliCpu, memoryMb]).toEqual([13_000, Math.floor((70 * 1024) / 3)]);
    const answers = await Promise.all([
      ask(milliCpu, memoryMb),
      ask(milliCpu + 1, memoryMb),
      ask(milliCpu, memoryMb + 1),
    ]);
    expect(answers.map(({ status, oceanbase }) => [status === "done", oceanbase.error?.code])).toEqual([
      [true, undefined],
      [false, 4733],
      [false, 4733],
    ]);
  });

  test("answers 4624 for a tenant that grows, leaving its log disk as it is", async () => {
    const report = await planned(transcriptOf(lopsided), "room", "--grow", "t1002", "--memory", "48G");
    expect(report.oceanbase.error.code).toBe(4624);
    expect(report.refusals).toEqual([
      { server: at(1), failed: [{ rule: "memory", needed: 40 * 1024, free: 32 * 1024 }] },
    ]);
    expect(report).toMatchObject({
      status: "done",
      optimal: true,
      moves: [{ to: at(2) }],
      largest: [{ memoryMb: 40 * 1024 }],
    });
  });
});

describe("plan room on a cluster file", () => {
  const file = (...units) =>
    JSON.stringify({
      servers: [1, 2, 3].map((host) => ({ address: at(host), zone: "z1", cpu: 8, memory: "16G" })),
      units: units.map(([tenant, host, memoryGb], index) => ({
        id: index + 1,
        tenant,
        server: at(host),
        cpu: 1,
        memory: `${memoryGb}G`,
      })),
    });

  test("moves the growing unit when that is shorter than clearing its server", async () => {
    const report = await planned(
      file(["a", 1, 4], ["b", 1, 4], ["c", 1, 4], ["d", 1, 4]),
      "room",
      "--grow",
      "a",
      "--memory",
      "16G",
    );
    expect(report).toMatchObject({ status: "done", grows: "a", moves: [{ unit: 1 }] });
    expect(report.servers).toEqual([report.moves[0].to]);
    expect(report.oceanbase).toBeUndefined();
  });

  test("grows in size and in number at once", async () => {
    const report = await planned(
      file(["a", 1, 4], ["b", 1, 6], ["c", 2, 6], ["d", 3, 4]),
      "room",
      "--grow",
      "a",
      "--memory",
      "12G",
      "--units",
      "2",
    );
    expect([report.status, new Set(report.servers).size]).toEqual(["done", 2]);
  });

  test("calls growth impossible only with proof", async () => {
    const report = await planned(
      file(["a", 1, 4], ["b", 2, 9], ["c", 3, 9], ["d", 1, 9]),
      "room",
      "--grow",
      "a",
      "--memory",
      "8G",
    );
    expect(report).toMatchObject({
      status: "impossible",
      moves: [],
      reason: expect.stringContaining("unit 1 cannot grow"),
    });
  });
});
