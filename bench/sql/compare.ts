// usage: npx tsx bench/sql/compare.ts [FILE]
// Runs the SELECTs of FILE, and Ballast's own, on Ballast and on MariaDB. Other statements in FILE are only parsed.
import { readFileSync } from "node:fs";
import { countBy } from "remeda";
import { Cursor } from "../../src/sql/syntax/cursor.js";
import { parseStatement } from "../../src/sql/syntax/statement.js";
import { copyViews, startMariadb, verdictOn } from "../../test/sql/mariadb.js";
import { generatedQueries, QUERIES } from "../../test/sql/queries.js";
import { startSql, TENANTS } from "../../test/sql/support.js";

const text = process.argv[2] ? readFileSync(process.argv[2], "utf8").replace(/^--.*/gm, "") : "";
const statements = text
  .split(/;\s*$/m)
  .map((statement) => statement.trim())
  .filter(Boolean);
const isQuery = (statement: string) => /^select/i.test(statement);
const [ballast, mariadb] = await Promise.all([startSql(), startMariadb()]);
try {
  await ballast.client.query(`${TENANTS}; ALTER SYSTEM MIGRATE UNIT 1002 DESTINATION '127.0.1.1:2882'`);
  await copyViews(ballast.client, mariadb.client);
  for (const [name, queries] of Object.entries({
    file: statements.filter(isQuery),
    written: QUERIES,
    generated: generatedQueries(2000),
  })) {
    const verdicts = [];
    for (const sql of queries) verdicts.push(await verdictOn(sql, ballast.client, mariadb.client));
    for (const verdict of verdicts.filter(({ verdict }) => verdict !== "equal")) console.log(JSON.stringify(verdict));
    console.log(
      name,
      countBy(verdicts, ({ verdict }) => verdict),
    );
  }
} finally {
  await Promise.all([ballast.close(), mariadb.close()]);
}
const others = statements.filter((statement) => !isQuery(statement));
for (const statement of others) {
  try {
    parseStatement(new Cursor(statement));
  } catch (error) {
    console.log(error.message);
  }
}
console.log(`${others.length} other statements were parsed, with the errors above`);
