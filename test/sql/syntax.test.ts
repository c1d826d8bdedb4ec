import fc from "fast-check";
import { expect, test } from "vitest";
import { SqlError } from "../../src/sql/errors.js";
import { Cursor } from "../../src/sql/syntax/cursor.js";
import { parseStatement } from "../../src/sql/syntax/statement.js";
import { QUERIES } from "./queries.js";
import { TENANTS } from "./support.js";

const parse = (sql: string) => parseStatement(new Cursor(sql));
const SEEDED = { seed: 6, numRuns: 1000 };

test("a damaged statement parses, or gives a SQL error", () => {
  const damaged = fc
    .tuple(fc.constantFrom(...QUERIES, ...TENANTS.split(";")), fc.nat(150), fc.nat(10), fc.string({ maxLength: 3 }))
    .map(([sql, at, cut, inserted]) => sql.slice(0, at) + inserted + sql.slice(at + cut));
  const outcome = (sql: string) => {
    try {
      return typeof parse(sql).kind === "string";
    } catch (error) {
      return (
        error instanceof SqlError && (error.number !== 1064 || /line \d+, column \d+.*expected/s.test(error.message))
      );
    }
  };
  fc.assert(fc.property(damaged, outcome), SEEDED);
});

test("any text in quotes comes back as it was", () => {
  const property = fc.property(fc.string({ unit: "grapheme" }), fc.constantFrom("'", '"', "`"), (name, quote) => {
    const escaped = (quote === "`" ? name : name.replaceAll("\\", "\\\\")).replaceAll(quote, quote + quote);
    expect(parse(`DROP TENANT ${quote}${escaped}${quote}`)).toMatchObject({ statement: { name } });
  });
  fc.assert(property, SEEDED);
});

test("order, letter case, equals signs and comments make no difference to options", () => {
  const options = ["MAX_CPU = 2", "MIN_CPU = 0.5", "MEMORY_SIZE = '1'", "MAX_IOPS = 2000"];
  const property = fc.property(
    fc.shuffledSubarray(options, { minLength: 4 }),
    fc.constantFrom("=", " ", "\u00a0", "/* , */", "-- x\r\n="),
    (order, gap) => {
      const written = `create resource unit 2c5g ${order.join().toLowerCase().replaceAll("=", gap)}`;
      expect(parse(written)).toEqual(parse(`CREATE RESOURCE UNIT 2c5g ${options}`));
    },
  );
  fc.assert(property, SEEDED);
});

test.each(["(", "NOT ", "- ", "1 + ", "(SELECT ", "1 IS NULL = "])("endless nesting of %s is refused", (opening) => {
  expect(() => parse(`SELECT ${opening.repeat(10_000)} 1`)).toThrow("nesting deeper");
});
