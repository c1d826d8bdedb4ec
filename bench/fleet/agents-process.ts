// Holds the simulated agents, apart from the clients whose calls are timed. It answers each message from its parent.
import { setTimeout as sleep } from "node:timers/promises";
import { SimulatedAgent } from "./agent.js";

const JOINS_PER_SECOND = 1000;
const agents: SimulatedAgent[] = [];

async function add({ count, zones, access }) {
  for (let added = 0; added < count; added += 1) {
    const number = agents.length;
    const address = `10.1.${Math.floor(number / 250)}.${(number % 250) + 1}:2882`;
    agents.push(new SimulatedAgent(address, `z${1 + (number % zones)}`, access));
    await sleep(1000 / JOINS_PER_SECOND);
  }
}

process.on("message", async (order) => {
  if (order.add) await add(order.add);
  const epoch = Math.max(...agents.map((agent) => agent.epoch));
  process.send({
    epoch,
    isSettled: agents.every((agent) => agent.epoch === epoch && agent.settledAt !== undefined),
    settledAt: Math.max(...agents.map((agent) => agent.settledAt ?? 0)),
    runningUnits: agents.reduce((sum, agent) => sum + agent.runningUnits, 0),
    refusal: agents.find((agent) => agent.refusal)?.refusal,
  });
});
process.on("disconnect", () => process.exit());
