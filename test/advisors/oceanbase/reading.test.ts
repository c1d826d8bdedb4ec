import { describe, expect, test } from "vitest";
import { looksLikeExport } from "../../../src/advisors/oceanbase/text/recognise.js";
import { tablesIn } from "../../../src/advisors/oceanbase/text/tables.js";
import {
  asked,
  assumedIn,
  at,
  FORMS,
  GB,
  only,
  server,
  survey,
  sysUnit,
  transcriptOf,
  unit,
  viewsOf,
  without,
} from "./support.js";

const world = {
  servers: [server(1), server(2)],
  units: [sysUnit(1, 1), unit(1001, 1002, 1, 1.5, 6), unit(1002, 1004, 2, 4, 16)],
};
const views = viewsOf(world);
const clean = transcriptOf(world, "GV$OB_SERVERS", "GV$OB_UNITS");
const expected = survey(clean).cluster;
const [serversCsv, unitsCsv] = [FORMS.csv(views.GV$OB_SERVERS), FORMS.csv(views.GV$OB_UNITS)];

describe("files as people save them", () => {
  const rule = "--------------";
  const grouped = (digits) => `"${Number(digits).toLocaleString("en-US")}"`;
  test.each(
    Object.entries({
      "CRLF and a BOM": `\uFEFF${clean.replaceAll("\n", "\r\n")}`,
      "blank lines between all lines": clean.replaceAll("\n", "\n\n"),
      "indented, among prose": `Hi, here is the zone, status and all:\n\`\`\`\n${clean.replace(/^/gm, "    ")}\`\`\`\nThanks`,
      "after a thousand lines of prose and YAML": `${"servers: [a, b]\nSelect a zone where it fits, then wait\n".repeat(500)}${clean}`,
      "CSV, each followed by prose and YAML": [serversCsv, unitsCsv, ""].join(
        "It has 2 zones, 16 cores, and 64G.\nports: [2881, 2882]\nThanks, all\n",
      ),
      "quoted in a reply": clean.replace(/^/gm, "> "),
      "colour codes": clean.replace(/^.+$/gm, "\u001b[1m$&\u001b[0m"),
      "bars out of line": clean.replace(/ +\|/g, " |"),
      "another client's prompt": clean.replaceAll("obclient [oceanbase]>", "MySQL [(none)]>"),
      "a failed statement first": `mysql> select * from gv$ob_unit where tenant_id = 5;\nERROR 1146 (42S02): no such table\n${clean}`,
      Markdown: clean.replace(/^\+.*\n(\|.*\n)\+.*\n((?:\|.*\n)+)\+.*\n/gm, "$1|---|---|\n$2"),
      "--verbose --batch": ["GV$OB_SERVERS", "GV$OB_UNITS"]
        .map((view) => `${rule}\nSELECT * FROM ${view}\n${rule}\n\n${FORMS.tsv(views[view])}`)
        .join(""),
      "a title and empty rows": `Capacity report,,,\n,,,\n${serversCsv.replace("\n", "\n,,,,\n\n")}\n${unitsCsv}`,
      "grouped digits": (serversCsv + unitsCsv).replace(/(?<=,)\d{4,15}(?=,)/g, grouped),
      "whole numbers as decimals": (serversCsv + unitsCsv).replace(/(?<=,)\d+(?=,)/g, "$&.0"),
      "headings with spaces": (serversCsv + unitsCsv).replace(/^SVR_IP.*/gm, (line) =>
        line.toLowerCase().replaceAll("_", " "),
      ),
      "a result that is of no use between": `${FORMS.tsv(views.GV$OB_SERVERS)}Variable_name\tValue\nport\t2881\n${FORMS.tsv(views.GV$OB_UNITS)}`,
    }),
  )("%s", (_, text) => {
    expect(looksLikeExport("paste", text)).toBe(true);
    expect(survey(text).cluster).toEqual(expected);
  });

  test("a cluster file is not taken for an export", () => {
    expect(looksLikeExport("-", "# from SVR_IP, ZONE\nservers:\n  - { address: a:1, zone: z, status: active }")).toBe(
      false,
    );
    expect(looksLikeExport("-", '{\n\t"servers":\t[]}')).toBe(false);
  });

  test("a bar or a line break inside a value stays in it", () => {
    expect(tablesIn("f", FORMS.boxed([{ name: "a", info: "x | y", value: 1 }]))[0].rows[0].cells).toEqual([
      "a",
      "x | y",
      "1",
    ]);
    expect(tablesIn("f", FORMS.csv([{ name: "a", info: "x\ny", value: 1 }]))[0].rows[0].cells).toEqual([
      "a",
      "x\ny",
      "1",
    ]);
  });
});

describe("derived columns", () => {
  const rowsWith = (derive) =>
    views.GV$OB_SERVERS.map((row) => ({ zone: row.ZONE, observer: `${row.SVR_IP}:${row.SVR_PORT}`, ...derive(row) }));
  const gb = (bytes) => (bytes / GB).toFixed(2);

  test("the statement decides what an alias means, even one that is another column's name", () => {
    const query = `select zone, concat(svr_ip,':',svr_port) observer, /* max, not min */ cpu_capacity_max cpu_total,
      cpu_assigned_max cpu_assigned, cpu_capacity - cpu_assigned_max as \`cpu free\`,
      round(mem_assigned/1024/1024/1024, 2) as mem_assigned, round((s.mem_capacity - s.mem_assigned)/(1024*1024*1024), 2) spare
      from gv$ob_servers s`;
    const rows = rowsWith((row) => ({
      cpu_total: 32,
      cpu_assigned: row.CPU_ASSIGNED_MAX,
      "cpu free": 16 - row.CPU_ASSIGNED_MAX,
      mem_assigned: gb(row.MEM_ASSIGNED),
      spare: gb(row.MEM_CAPACITY - row.MEM_ASSIGNED),
    }));
    const found = survey(asked(query, rows));
    expect(found.cluster.servers[0]).toMatchObject({
      capacity: { milliCpu: 16_000, maxMilliCpu: 32_000, memoryMb: 65_536, logDiskMb: Infinity },
      reserved: { milliCpu: 2500, memoryMb: 8192 },
    });
    expect(found.counted[0].columns).toContain("cpu_assigned (CPU_ASSIGNED_MAX)");
    expect(assumedIn(found)).toMatch(/log disk is not checked/);
  });

  test("without the statement, a heading must give the unit", () => {
    const rows = (suffix) =>
      rowsWith((row) => ({
        cpu_capacity: 16,
        cpu_assigned: 1,
        [`mem_capacity${suffix}`]: 64,
        [`mem_assigned${suffix}`]: gb(row.MEM_ASSIGNED),
      }));
    expect(survey(FORMS.csv(rows(" (GB)"))).cluster.servers[0].capacity.memoryMb).toBe(65_536);
    expect(() => survey(FORMS.csv(rows("")))).toThrow("file1:2: mem_capacity: 64 cannot be in bytes");
  });

  test("an expression that is not understood is not taken for the column that it is named after", () => {
    const query = "SELECT svr_ip, svr_port, zone, cpu_capacity, mem_capacity * 0.8 AS mem_capacity FROM gv$ob_servers";
    expect(() =>
      survey(asked(query, only(views.GV$OB_SERVERS, "SVR_IP", "SVR_PORT", "ZONE", "CPU_CAPACITY", "MEM_CAPACITY"))),
    ).toThrow(/has no MEM_CAPACITY/);
  });

  test("units without sizes take them from their configs", () => {
    const sizes = ["MIN_CPU", "MAX_CPU", "MEMORY_SIZE", "LOG_DISK_SIZE"];
    const [units, configs] = [
      without(views.DBA_OB_UNITS, ...sizes),
      only(views.DBA_OB_UNITS, "UNIT_CONFIG_ID", ...sizes),
    ];
    expect(survey(serversCsv, FORMS.csv(units), FORMS.csv(configs)).cluster.units[1].size).toEqual(
      expected.units[1].size,
    );
    expect(() => survey(serversCsv, FORMS.csv(units))).toThrow(/unit 1 has no MIN_CPU.*\n.*DBA_OB_UNITS;/);
  });
});

describe("units without UNIT_ID", () => {
  const withoutIds = ({ units }) => units.map(({ tenant, server, size }) => [tenant, server, size]);

  test.each(["GV$OB_UNITS", "DBA_OB_UNITS"])("from %s are the same units, pinned", (view) => {
    const { cluster } = survey(serversCsv + asked(`SELECT a.* FROM ${view} a`, without(views[view], "UNIT_ID")));
    expect(withoutIds(cluster)).toEqual(withoutIds(expected));
    expect(cluster.units.every(({ pinned }) => pinned)).toBe(true);
  });

  test("are not counted twice beside a table that has ids", () => {
    const { cluster, skipped } = survey(clean + FORMS.csv(without(views.GV$OB_UNITS, "UNIT_ID")));
    expect([cluster, skipped]).toMatchObject([expected, [{ because: expect.stringContaining("another table") }]]);
  });
});

test("units are read from the inner tables too, and through CAST", () => {
  const query =
    "select u.*, CAST(c.memory_size/1024/1024/1024.0 as DECIMAL(15,2)) gb from __all_unit u join __all_unit_config c";
  const rows = views.DBA_OB_UNITS.map(({ MEMORY_SIZE, ...row }) => ({ ...row, gb: (MEMORY_SIZE / GB).toFixed(2) }));
  expect(survey(serversCsv, asked(query, rows)).cluster.units.map(({ size }) => size)).toEqual(
    expected.units.map(({ size }) => size),
  );
});

test.each([
  [without(views.DBA_OB_UNITS, "SVR_IP"), /its units have no SVR_IP/],
  [only(views.GV$OB_SERVERS, "ZONE", "MEM_CAPACITY"), /its capacities have no SVR_IP/],
  [only(views.GV$OB_UNITS, "SVR_IP", "LOG_DISK_SIZE"), /a unit needs a UNIT_ID/],
  [[{ host: "a", spare: 1 }], /headings \(host, spare\) are aliases/],
])("table %# is not counted, and the output says why", (rows, because) => {
  expect(survey(clean, FORMS.boxed(rows)).skipped).toEqual([
    { place: "file2:1", rows: rows.length, because: expect.stringMatching(because) },
  ]);
});

test.each([
  asked(
    "select * from __all_virtual_server_stat",
    only(views.GV$OB_SERVERS, "SVR_IP", "SVR_PORT", "ZONE", "CPU_CAPACITY", "MEM_CAPACITY"),
  ),
  FORMS.csv([{ unit_id: 1, svr_ip: "192.0.2.1", max_memory_gb: 2, min_memory_gb: 1 }]),
  FORMS.boxed([{ svr_ip: "192.0.2.1", build_version: "3.1.4_10000092022071511" }]),
  FORMS.boxed([{ "version()": "5.7.25-OceanBase-v3.2.4.1" }]),
])("3.x is told from 4.x, case %#", (text) => {
  expect(() => survey(text)).toThrow(/file1:\d: this is OceanBase 3.x/);
});

describe("one view more than once", () => {
  const moved = { ...world, units: [world.units[0], { ...world.units[1], address: at(2), from: at(1) }] };

  test("a later row for a unit replaces the earlier one", () => {
    const later = asked("SELECT * FROM DBA_OB_UNITS WHERE UNIT_ID = 1001", viewsOf(moved).DBA_OB_UNITS.slice(1));
    const { units } = survey(transcriptOf(world, "GV$OB_SERVERS", "DBA_OB_UNITS") + later).cluster;
    expect(units.map(({ server, migratingTo }) => [server, migratingTo])).toEqual([
      [at(1), undefined],
      [at(1), at(2)],
      [at(2), undefined],
    ]);
  });

  test("a later whole view replaces everything", () => {
    const newest = survey(transcriptOf(moved)).cluster;
    expect(survey(transcriptOf(world) + transcriptOf(moved)).cluster).toEqual(newest);
  });

  test("a list filtered by server cannot show where else a tenant is", () => {
    const some = asked("SELECT * FROM DBA_OB_UNITS WHERE svr_ip = '192.0.2.1'", views.DBA_OB_UNITS.slice(0, 2));
    const { unitsListed, cluster } = survey(serversCsv, some);
    expect([unitsListed, cluster.units.map(({ pinned }) => pinned)]).toEqual(["none", [true, true]]);
  });

  test("a pool granted between two queries counts once, but a unit under two tenants is refused", () => {
    const booksWith = (tenant) =>
      FORMS.csv(views.DBA_OB_UNITS.map((row) => (row.UNIT_ID === 1001 ? { ...row, TENANT_ID: tenant } : row)));
    const { cluster } = survey(booksWith(null), clean);
    expect([cluster.units[1].tenant, cluster.servers[0].reserved]).toEqual(["1002", undefined]);
    expect(() => survey(booksWith(1008), clean)).toThrow(
      /file1:3: unit 1001 is tenant 1008's here and tenant 1002's at file2:/,
    );
  });
});

test("parameters are read, and a user tenant's switch is not the cluster's", () => {
  const rows = [
    { TENANT_ID: null, NAME: "server_balance_cpu_mem_tolerance_percent", VALUE: 12 },
    { TENANT_ID: 1, NAME: "enable_rebalance", VALUE: "False" },
    { TENANT_ID: 1002, NAME: "enable_rebalance", VALUE: "True" },
    { TENANT_ID: null, NAME: "enable_sys_unit_standalone", VALUE: "True" },
  ];
  const { cluster, settings } = survey(clean, FORMS.tsv(rows));
  expect([cluster.tolerancePercent, settings.enable_rebalance, cluster.servers[0].status]).toEqual([
    12,
    false,
    "blocked",
  ]);
});

test("a tenant that is still being created is left alone", () => {
  const creating = FORMS.csv([{ TENANT_ID: 1002, TENANT_NAME: "fresh", STATUS: "CREATING" }]);
  expect(survey(clean, creating).cluster.units[1]).toMatchObject({ tenant: "fresh", pinned: true });
});

describe("bad input names its place and cause", () => {
  test.each([
    [
      "a paste that stops early",
      clean.slice(0, clean.lastIndexOf("\n+")),
      /file1:\d+: the table stops before its closing border/,
    ],
    [
      "a wrapped line",
      clean.replace("| z1   |     2881", "| z1\n|     2881").replace("| z1   | 2881", "| z1\n| 2881"),
      /file1:5: this row has 2 values under 17 headings/,
    ],
    ["a cut CSV row", serversCsv.slice(0, -60), /file1:3: this row has \d+ values under 17 headings/],
    ["a cut \\G record", FORMS.vertical(views.GV$OB_SERVERS).slice(0, -300), /file1:19: this row's columns differ/],
    ["a word for a number", serversCsv.replace(",16,", ",many,"), /file1:2: CPU_CAPACITY: "many" is not a number/],
    ["a negative size", serversCsv.replace(",68719476736", ",-68719476736"), /file1:2: MEM_CAPACITY is negative/],
    ["digits lost to a spreadsheet", serversCsv.replace("68719476736", "6.87195E+10"), /6.87195E\+10 has lost digits/],
    ["an unclear comma", serversCsv.replace(",16,", ',"1,500",'), /could be a decimal mark or group digits/],
    ["addresses masked alike", serversCsv.replace("192.0.2.2", "192.0.2.1"), /file1:3: 192.0.2.1:2882 is listed twice/],
    ["a quote in an address", serversCsv.replace("192.0.2.2", "a';DROP"), /file1:3: .* is not an address/],
    ["no headings", serversCsv.replace(/.*\n/, ""), /no table with column headings.*\n.*GV\$OB_SERVERS;/],
    ["units alone", unitsCsv, /lacks the servers' capacities.*\n {2}SELECT \* FROM oceanbase.GV\$OB_SERVERS;$/],
    [
      "a unit on a server that is left out",
      FORMS.csv(views.GV$OB_SERVERS.slice(0, 1)) + unitsCsv,
      /unit 1002 is on 192.0.2.2:2882, whose capacity/,
    ],
    [
      "a unit in the wrong zone",
      serversCsv + unitsCsv.replaceAll("1004,z1", "1004,z9"),
      /unit 1002 is in zone z9 but on 192.0.2.2:2882/,
    ],
    ["an endless line", "x".repeat(100_001), /file1:1: longer than 100000 characters/],
  ])("%s", (_, text, message) => expect(() => survey(text)).toThrow(message));

  test("a footer that disagrees is only noted", () => {
    expect(assumedIn(survey(clean.replace("2 rows in set", "3 rows in set")))).toContain(
      "has 2 rows, though its footer says 3",
    );
  });
});
