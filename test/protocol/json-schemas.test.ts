import { readdirSync, readFileSync } from "node:fs";
import { Ajv } from "ajv";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { parseAddress } from "../../src/model/address.js";
import { parseDurationMs, parseMilliCpu, parseSizeMb, parseSwitch } from "../../src/model/quantities.js";
import { parseClusterFile, toClusterFile } from "../../src/protocol/files/cluster-file.js";
import { clusterFileSchema } from "../../src/protocol/files/cluster-file-schema.js";
import { parseDocument } from "../../src/protocol/files/document.js";
import { tenantsFileSchema, toTenantsEntries } from "../../src/protocol/files/tenants-file.js";
import { ADDRESS, CORES, DURATION, SIZE, SWITCH } from "../../src/protocol/files/value-shapes.js";
import { ballast } from "../support/cli.js";

const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
const shipped = (kind: string) => JSON.parse(read(`schemas/${kind}.schema.json`));
const ajv = new Ajv({ allowUnionTypes: true });
const READERS = { cluster: clusterFileSchema, tenants: tenantsFileSchema };

function editorErrors(kind: string, data: unknown) {
  const validate = ajv.compile(shipped(kind));
  return validate(JSON.parse(JSON.stringify(data))) ? [] : validate.errors!.map((error) => error.instancePath);
}

describe.each(["cluster", "tenants"])("the %s schema", (kind) => {
  test("is shipped as the command prints it; `npm run surface` rewrites it", async () => {
    expect(shipped(kind)).toEqual(JSON.parse((await ballast(["schema", kind])).stdout));
  });

  test("describes every key", () => {
    const undescribed = (schema): string[] => [
      ...Object.keys(schema?.properties ?? {}).filter((key) => !schema.properties[key].description),
      ...(schema instanceof Object ? Object.values(schema).flatMap(undescribed) : []),
    ];
    expect(undescribed(shipped(kind))).toEqual([]);
  });
});

const examples = readdirSync(new URL("../../examples", import.meta.url)).filter((name) => name.endsWith(".yaml"));

test.each(examples)("examples/%s is valid, and so is its export", async (name) => {
  const text = read(`examples/${name}`);
  const kind = /\$schema=\.\.\/schemas\/(\w+)\.schema\.json/.exec(text)![1]!;
  const exported =
    kind === "cluster"
      ? toClusterFile(await parseClusterFile(name, text))
      : { tenants: toTenantsEntries((await parseDocument(name, text, tenantsFileSchema)).tenants) };
  expect(editorErrors(kind, parse(text))).toEqual([]);
  expect(editorErrors(kind, exported)).toEqual([]);
});

const tenant = (entry: string) => `tenants: { a: { ${entry} } }`;
const server = (rest: string) => `servers: [{ address: "a:1", zone: z, ${rest} }]`;

test.each([
  ["tenants", '{ "$schema": "./tenants.schema.json", "tenants": {} }'],
  ["tenants", tenant("unit: { cpu: '0.5', memory: 1.5 GiB }, zones: z1, pinned: yes, units: '2'")],
  ["tenants", tenant("service: { command: [sleep, 5], env: { A: 1 }, stop: { timeout: 2m } }")],
  ["tenants", tenant("parameters: { heap_percent: 75, task_scheduler: fair }")],
  ["tenants", "x-unit: &u { cpu: 1, memory: 1G, x-why: [1] }\ntenants: { a: { unit: *u, x-owner: { team: b } } }"],
  ["cluster", `x-note: 1\n${server("cpu: 1, memory: 2g, x-rack: 7")}`],
  ["cluster", '{ "$schema": "./cluster.schema.json" }'],
  ["cluster", server("cpu: 1, memory: 2g, logDisk: 0, status: Lost, reserved: { memory: 1G }")],
])("both the %s schema and the reader accept %s", async (kind, text) => {
  expect(editorErrors(kind, parse(text))).toEqual([]);
  await expect(parseDocument("file", text, READERS[kind])).resolves.toBeDefined();
});

test.each([
  ["tenants", "version: 1", ""],
  ["tenants", tenant("unit: { cpu: 1 }"), "/tenants/a/unit"],
  ["tenants", tenant("unit: { cpu: 1, memory: 512 }"), "/tenants/a/unit/memory"],
  ["tenants", tenant("unit: { cpu: -1, memory: 1G }"), "/tenants/a/unit/cpu"],
  ["tenants", tenant("units: 0"), "/tenants/a/units"],
  ["tenants", tenant("replicas: 2"), "/tenants/a"],
  ["tenants", tenant("zones: []"), "/tenants/a/zones"],
  ["tenants", tenant("service: { command: sleep 5 }"), "/tenants/a/service/command"],
  ["tenants", tenant("service: { command: [x], readyTimeout: 30 }"), "/tenants/a/service/readyTimeout"],
  ["tenants", tenant("service: { command: [x], keepData: maybe }"), "/tenants/a/service/keepData"],
  ["tenants", tenant("parameters: { lease_time: 5s }"), "/tenants/a/parameters"],
  ["tenants", "tenants: { a b: {} }", "/tenants"],
  ["cluster", "version: 2", "/version"],
  ["cluster", server("cpu: 1"), "/servers/0"],
  ["cluster", server("cpu: 1, memory: 1G, status: down"), "/servers/0/status"],
  ["cluster", "units: [{ id: 1, server: nowhere, cpu: 1, memory: 1G }]", "/units/0/server"],
  ["cluster", "parameters: { resource_hard_limit: 50 }", "/parameters/resource_hard_limit"],
])("both the %s schema and the reader refuse %s", async (kind, text, place) => {
  expect(editorErrors(kind, parse(text))).toContain(place);
  await expect(parseDocument("file", text, READERS[kind])).rejects.toThrow("file:1");
});

test.each([
  ["a size", SIZE, parseSizeMb],
  ["a duration", DURATION, parseDurationMs],
  ["a number of cores", CORES, parseMilliCpu],
  ["a switch", SWITCH, parseSwitch],
  ["an address", ADDRESS, parseAddress],
])("the schema and the parser agree on what %s looks like", (_, shape, parser) => {
  const validate = ajv.compile(shape);
  const piece = fc.constantFrom(..."1|7|.|.5|-|,| |G|m|iB|b|s|H|x|Yes|off|:82|[::1]".split("|"));
  fc.assert(
    fc.property(fc.string({ unit: piece, maxLength: 3 }), (text) => {
      const parsing = expect(() => parser(text));
      (validate(text) ? parsing.not : parsing).toThrow();
    }),
    { seed: 1, numRuns: 1500 },
  );
});
