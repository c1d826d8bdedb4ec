import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { BALLAST, cleanEnvironment, scratchFolder } from "../support/cli.js";
import { TestCluster } from "../support/cluster.js";
import { psql, requirePostgresql } from "../support/databases.js";
import { applyExample, succeed } from "../support/examples.js";

test("the docs' pg_dump recipe loads into an empty unit, and again over what it loaded", async () => {
  requirePostgresql("initdb");
  const page = readFileSync(new URL("../../docs/guides/databases.md", import.meta.url), "utf8");
  const [dump, load] = page.split("\n").filter((line) => /^ballast run .* backup\.sql$/.test(line));
  const cluster = await TestCluster.forTest({ servers: 1 });
  const options = { cwd: scratchFolder(), env: cleanEnvironment(cluster.env) };
  const follow = (line: string, { id }) => {
    const script = `ballast() { "${process.execPath}" "${BALLAST}" "$@"; }; ${line.replace("1001", id)}`;
    return promisify(execFile)("sh", ["-c", script], options);
  };
  const [first] = await applyExample(cluster, "postgresql");
  await psql(
    first.endpoint,
    "create table numbers (n int primary key); create view total as select sum(n) from numbers",
  );
  await psql(first.endpoint, "insert into numbers select generate_series(1, 1000)");
  await follow(dump, first);
  await succeed(cluster, ["drop", "postgresql"]);
  const [empty] = await applyExample(cluster, "postgresql");
  await follow(load, empty);
  expect(await psql(empty.endpoint, "delete from numbers where n = 1000; select * from total")).toBe("499500");
  await follow(load, empty);
  expect(await psql(empty.endpoint, "select * from total")).toBe("500500");
});
