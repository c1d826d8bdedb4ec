import { expect, test } from "vitest";
import { TestCluster } from "../support/cluster.js";
import { applyExample, moveAcross, runBeside } from "../support/examples.js";
import { requireProgram } from "../support/programs.js";

test("the MariaDB example is set up once, and moves with its rows", async () => {
  requireProgram("mariadb-install-db", "mariadb-server");
  const cluster = await TestCluster.forTest();
  const [unit] = await applyExample(cluster, "mariadb");
  const ask = (sql: string) => runBeside(cluster, unit, "mariadb", "--no-defaults", "--user=admin", "-Ne", sql);
  await ask("CREATE DATABASE shop; CREATE TABLE shop.numbers SELECT seq FROM shop.seq_1_to_10000");
  await moveAcross(cluster, unit);
  expect(await ask("SELECT SUM(seq) FROM shop.numbers")).toBe("50005000");
});
