// Grouped joins over the views with 10,000 units, beside MariaDB on the same rows.
import { monitorEventLoopDelay } from "node:perf_hooks";
import { median } from "remeda";
import { copyViews, startMariadb, verdictOn } from "../test/sql/mariadb.js";
import { startSql } from "../test/sql/support.js";

const [ZONES, SERVERS_PER_ZONE, TENANTS, RUNS, TARGET] = [10, 10, 100, 15, 3];
const QUERIES = {
  "by tenant": `SELECT t.tenant_name, count(*), sum(u.max_cpu), round(sum(u.memory_size) / 1024 / 1024 / 1024, 2)
    FROM dba_ob_units u JOIN dba_ob_tenants t ON t.tenant_id = u.tenant_id GROUP BY t.tenant_name ORDER BY 1`,
  "by server": `SELECT s.zone, s.svr_ip, count(*), sum(u.min_cpu), round(sum(u.memory_size) / s.mem_capacity, 2)
    FROM gv$ob_units u JOIN gv$ob_servers s ON s.svr_ip = u.svr_ip AND s.svr_port = u.svr_port
    GROUP BY s.zone, s.svr_ip ORDER BY 1, 2`,
};

async function elapsedMs(client, sql: string) {
  const began = performance.now();
  await client.query(sql);
  return performance.now() - began;
}

export async function run() {
  const zones = Array.from({ length: ZONES }, (_, zone) => `z${zone}`);
  const [ballast, mariadb] = await Promise.all([
    startSql({ zones, serversPerZone: SERVERS_PER_ZONE, cpu: 128, memoryMb: 2 ** 19 }),
    startMariadb(),
  ]);
  try {
    await ballast.client.query("CREATE RESOURCE UNIT u MAX_CPU 0.5, MEMORY_SIZE '2G'");
    for (let tenant = 0; tenant < TENANTS; tenant += 1)
      await ballast.client.query(
        `CREATE RESOURCE POOL p${tenant} UNIT u, UNIT_NUM ${SERVERS_PER_ZONE}; CREATE TENANT t${tenant} RESOURCE_POOL_LIST ('p${tenant}')`,
      );
    console.log(
      `first query, which starts the engine: ${(await elapsedMs(ballast.client, QUERIES["by tenant"])).toFixed(0)} ms`,
    );
    console.log(`units: ${await ballast.rows("SELECT count(*) FROM dba_ob_units")}`);
    const delay = monitorEventLoopDelay();
    delay.enable();
    await ballast.client.query(QUERIES["by server"]);
    console.log(`longest pause of the root service while 20,000 rows were copied: ${(delay.max / 1e6).toFixed(0)} ms`);
    await copyViews(ballast.client, mariadb.client);
    for (const [name, sql] of Object.entries(QUERIES)) {
      const { verdict } = await verdictOn(sql, ballast.client, mariadb.client);
      const times = [];
      for (let round = 0; round < RUNS; round += 1)
        times.push([await elapsedMs(ballast.client, sql), await elapsedMs(mariadb.client, sql)]);
      const [ours, theirs] = [0, 1].map((side) => median(times.map((pair) => pair[side])));
      console.log(
        `${name}: ${ours.toFixed(1)} ms, MariaDB ${theirs.toFixed(1)} ms, ${(ours / theirs).toFixed(2)} times (target: at most ${TARGET}); answers ${verdict}`,
      );
    }
  } finally {
    await Promise.all([ballast.close(), mariadb.close()]);
  }
}
