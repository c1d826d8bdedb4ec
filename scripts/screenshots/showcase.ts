// A small real cluster with something at every level of a server's memory.
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { NOTES_COMMAND, type TestCluster } from "../../test/support/cluster.js";

const WARDEN = fileURLToPath(new URL("../../examples/warden", import.meta.url));

/** A process that really holds this much. */
function holding(sizeMb: number) {
  return [process.execPath, "-e", `const held = Buffer.alloc(${sizeMb} * 2 ** 20, 1); setInterval(() => held, 1000)`];
}

const TENANTS = {
  analytics: { unit: { cpu: 2, memory: "2G" }, service: { command: holding(230), memory: "512M", keepData: false } },
  search: { unit: { cpu: 1.5, memory: "1G" }, units: 2, service: { command: holding(520), keepData: false } },
  orders: { unit: { cpu: 1, memory: "640M" }, units: 3, service: { command: NOTES_COMMAND } },
  cache: { unit: { cpu: 0.5, memory: "512M" }, units: 2, service: { command: holding(290), keepData: false } },
  wiki: { unit: { cpu: 0.5, memory: "256M" }, units: 2, service: { command: NOTES_COMMAND } },
  batch: { unit: { cpu: 1, memory: "512M" }, units: 2 },
};

/** The fourth server joins last and stays empty, so that there is a plan to show. Gives the server to look at. */
export async function fillShowcase(cluster: TestCluster) {
  const { client } = cluster;
  const join = (agent: number) => cluster.startAgent(agent, ["--conf", WARDEN, "--ram", "8G", "--cpu", "8"]);
  await Promise.all([1, 2, 3].map(join));
  await client.apply({ tenants: TENANTS });
  await join(4);
  await client.submitTask({ tenant: "analytics", memory: "768M", command: holding(430) });
  await client.submitTask({ tenant: "analytics", memory: "384M", command: holding(120) });
  for (;;) {
    const { units } = await client.status();
    const services = units.filter((unit) => unit.serviceMb > 0);
    const { tasks } = await client.tasks();
    const measured = services.every((unit) => unit.serviceUsedMb) && tasks.every((task) => task.usedMb);
    if (measured && services.every((unit) => unit.state === "running")) break;
    await sleep(200);
  }
  // The first measurements are of processes that are still filling their memory.
  await sleep(8000);
  return (await client.units({ tenant: "analytics" })).units[0].server;
}
