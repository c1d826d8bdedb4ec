import fc from "fast-check";
import { expect, test } from "vitest";
import { scriptText } from "../../../src/advisors/oceanbase/script.js";
import { InputError } from "../../../src/model/errors.js";
import { booksOf } from "../../../src/planner/rules/books.js";
import { clusterFromFileData, toClusterFile } from "../../../src/protocol/files/cluster-file.js";
import { at, FORMS, GB, MB, server, survey, sysUnit, transcriptOf, unit, viewsOf } from "./support.js";

const SEED = { seed: 6, numRuns: 100 };
const bytes = (min, max) =>
  fc.oneof(
    fc.integer({ min, max }).map((gb) => gb * GB),
    fc.integer({ min: min * GB, max: max * GB }),
  );
const name = fc
  .stringMatching(/^[a-z][a-z0-9_,;'"|: \\名é-]{0,12}[a-z]$/u)
  .filter((text) => text !== "sys" && text !== "null");
const unitShape = fc.record({
  host: fc.nat(2),
  cpu: fc.integer({ min: 4, max: 16 }).map((quarters) => quarters / 4),
  memory: bytes(1, 24),
  logDisk: bytes(2, 70),
  data: bytes(0, 50),
  state: fc.constantFrom("rest", "rest", "rest", "migrating", "lingering", "ungranted"),
  name,
});

/** Two zones of three servers, with room for whatever is drawn. */
const worlds = fc
  .record({
    shapes: fc.array(unitShape, { maxLength: 8 }),
    memory: bytes(300, 400),
    excess: fc.oneof(fc.constant(0), bytes(1, 3)),
    hardLimit: fc.constantFrom(100, 250),
  })
  .map(({ shapes, memory, excess, hardLimit }) => ({
    hardLimit,
    names: Object.fromEntries(shapes.map((shape, index) => [1002 + 2 * index, `${shape.name}${index}`])),
    servers: [1, 2, 3, 4, 5, 6].map((host) =>
      server(host, {
        zone: host < 4 ? "z1" : "zone 2",
        cpu: 40,
        memory,
        logDisk: 2 * memory,
        excess: { cpu: 0, memory: host === 2 ? excess : 0 },
      }),
    ),
    units: [
      sysUnit(1, 1),
      ...shapes.map(({ host, cpu, memory, logDisk, data, state }, index) => {
        const [home, other] = [host, (host + 1) % 3].map((each) => 1 + each + 3 * (index % 2));
        const ends = {
          from: state === "migrating" ? at(other) : undefined,
          lingersOn: state === "lingering" ? at(other) : undefined,
        };
        const tenant = state === "ungranted" ? null : 1002 + 2 * index;
        return unit(1001 + index, tenant, home, cpu, 0, {
          memory,
          logDisk,
          data: tenant ? data : 0,
          maxCpu: cpu + 1,
          pool: 1001 + index,
          ...ends,
        });
      }),
    ],
  }));

const printing = fc.record({
  form: fc.constantFrom(...Object.keys(FORMS)),
  order: fc.array(fc.nat(), { minLength: 20, maxLength: 20 }),
  isLower: fc.boolean(),
  isReversed: fc.boolean(),
  hasPrompt: fc.boolean(),
});

function printed(view, rows, { form, order, isLower, isReversed, hasPrompt }) {
  const columns = Object.keys(rows[0])
    .map((column, index) => [order[index], column])
    .sort(([a], [b]) => a - b);
  const shuffled = rows.map((row) =>
    Object.fromEntries(columns.map(([, column]) => [isLower ? column.toLowerCase() : column, row[column]])),
  );
  return (
    (hasPrompt ? `mysql> select *\n    -> from ${view};\n` : "") +
    FORMS[form](isReversed ? shuffled.reverse() : shuffled)
  );
}

test("any cluster reads back the same in any form, column order and letter case, in one file or several", () => {
  const property = fc.property(
    worlds,
    fc.array(printing, { minLength: 6, maxLength: 6 }),
    fc.boolean(),
    (world, printings, isOneFile) => {
      const texts = Object.entries(viewsOf(world)).map(([view, rows], index) => printed(view, rows, printings[index]));
      const { cluster } = survey(...(isOneFile ? [texts.join("")] : texts.reverse()));
      expect(cluster).toEqual(survey(transcriptOf(world)).cluster);
      expect(clusterFromFileData(toClusterFile(cluster))).toEqual({
        ...cluster,
        units: cluster.units.map(({ pinnedBecause: _, ...unit }) => unit),
      });
      expect(
        cluster.units.map(({ id, tenant, server, migratingTo, size }) => [
          id,
          tenant,
          server,
          migratingTo,
          size.milliCpu,
          size.memoryMb,
          size.logDiskMb,
        ]),
      ).toEqual(
        world.units.map((each) => [
          each.id,
          each.tenant === 1 ? "sys" : world.names[each.tenant],
          each.from ?? each.address,
          each.from && each.address,
          each.cpu * 1000,
          Math.ceil(each.memory / MB),
          Math.ceil(each.logDisk / MB),
        ]),
      );
    },
  );
  fc.assert(property, SEED);
});

test("each server's free room is its exact free bytes, rounded down once, from either view of the units", () => {
  const property = fc.property(worlds, fc.constantFrom("GV$OB_UNITS", "DBA_OB_UNITS"), (drawn, view) => {
    const world = { ...drawn, units: drawn.units.filter(({ tenant }) => tenant !== null || view === "DBA_OB_UNITS") };
    const books = booksOf(survey(transcriptOf(world, "GV$OB_SERVERS", view)).cluster);
    for (const { address, memory, excess } of world.servers) {
      const held = world.units.filter((each) => [each.address, each.from, each.lingersOn].includes(address));
      const free = held.reduce((left, each) => left - each.memory, memory - excess.memory);
      const { server: found, used } = books.get(address);
      expect(found.capacity.memoryMb - used.memoryMb).toBe(Math.floor(free / MB));
    }
  });
  fc.assert(property, SEED);
});

test("damaged text gives a cluster or an input error, never a crash", () => {
  const junk = fc.oneof(
    fc.string({ unit: "binary", maxLength: 6 }),
    fc.constantFrom("", "|", "\n", '"', "\t", ",", "-1", "NULL", "1e99", ":"),
  );
  const damage = fc.array(fc.tuple(fc.nat(), fc.nat(30), junk), { minLength: 1, maxLength: 4 });
  const property = fc.property(worlds, printing, damage, (world, how, edits) => {
    let text = Object.entries(viewsOf(world))
      .map(([view, rows]) => printed(view, rows, how))
      .join("");
    for (const [where, length, inserted] of edits)
      text = text.slice(0, where % text.length) + inserted + text.slice((where % text.length) + length);
    try {
      const { cluster } = survey(text);
      expect(clusterFromFileData(toClusterFile(cluster)).units).toHaveLength(cluster.units.length);
    } catch (error) {
      expect(error).toBeInstanceOf(InputError);
    }
  });
  fc.assert(property, { ...SEED, numRuns: 250 });
});

test("whatever a name holds, a script's statements stay the same", () => {
  const statementsWith = (text) => {
    const moves = [{ unit: 1001, from: at(1), to: at(2), wave: 1, reason: text }];
    const lines = scriptText({ preface: [text], afterword: [text], moves, describeUnit: () => text }).split(
      /[\n\r\u2028\u2029\u0085\v\f]/,
    );
    const comments = lines.filter((line) => /^--( |$)/.test(line));
    expect(comments.slice(0, -1).join("")).not.toMatch(/[;\\]|\/\*/);
    return lines.filter((line) => !comments.includes(line));
  };
  const piece = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.constantFrom("\n", "\r", "\u2028", ";", "\\! x", "/*!", "DROP TENANT a;"),
  );
  fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      expect(statementsWith(pieces.join(""))).toEqual(statementsWith("acme"));
    }),
    SEED,
  );
});
