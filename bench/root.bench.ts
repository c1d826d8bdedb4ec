// What the state machine's work costs as the cluster grows. There is no network or disk in it.
import { NO_RESOURCES } from "../dist/model/resources.js";
import { apply } from "../dist/root/commands/apply.js";
import { migrate } from "../dist/root/moves/manual.js";
import { Root } from "../dist/root/root.js";
import { submitTask } from "../dist/root/tasks/submit.js";

const UNITS_PER_SERVER = 20;
const ZONES = 5;
const size = { ...NO_RESOURCES, milliCpu: 1000, maxMilliCpu: 1000, memoryMb: 2048 };
const addressOf = (server: number) => `127.1.${server >> 8}.${server & 255}:2882`;

function measure(servers: number) {
  let ids = 0;
  const now = Date.now();
  const root = new Root([], { now, epoch: 1, randomId: () => String(++ids) });
  const beat = (server: number, sequence: number, report?: object) => {
    const seen = { epoch: 1, version: root.state.presenceOf(addressOf(server)).version };
    root.hear(now, { address: addressOf(server), folderId: "f", incarnation: 1, sequence, seen, report });
  };
  const create = (name: string, units: number, zones?: string[]) =>
    root.execute(now, (state) =>
      apply(state, { tenants: [{ name, size, units, zones, parameters: {}, pinned: false }] }),
    );
  for (let server = 0; server < servers; server += 1) {
    const node = { zone: `z${server % ZONES}`, labels: [], milliCpu: 64_000, memoryMb: 262_144, systemServices: [] };
    beat(server, 1, { node, units: [], tasks: [], notices: [], trash: [] });
  }
  for (let tenant = 0; tenant < (servers * UNITS_PER_SERVER) / ZONES / 2; tenant += 1) create(`t${tenant}`, 2);
  root.takeOutput();
  const microseconds = (work: (round: number) => unknown) => {
    const began = process.cpuUsage();
    for (let round = 0; round < 100; round += 1) {
      work(round);
      root.takeOutput();
    }
    const { user, system } = process.cpuUsage(began);
    return Math.round((user + system) / 100);
  };
  const freeFor = (unitId: number, round: number) => {
    const { zone, poolId } = root.state.units.get(unitId);
    const taken = root.state.unitsOfPool.get(poolId).map(({ server }) => server);
    return root.state.serversInZone.get(zone).filter(({ address }) => !taken.includes(address))[round % 90].address;
  };
  const destinations = Array.from({ length: 100 }, (_, round) => freeFor(1001 + 10 * round, round));
  return {
    servers,
    units: root.state.units.size,
    "place a unit": microseconds((round) => create(`new${round}`, 1, ["z0"])),
    "start a task": microseconds((round) =>
      root.execute(now, (state) => submitTask(state, { tenant: `t${100 + round}`, command: ["true"], env: {} })),
    ),
    "move a unit": microseconds((round) =>
      root.execute(now, (state) => migrate(state, 1001 + 10 * round, destinations[round])),
    ),
    heartbeat: microseconds((round) => beat(round, 2)),
    tick: microseconds(() => root.tick(now)),
  };
}

export async function run() {
  console.log("Microseconds of CPU for each input:");
  console.table([500, 5000].map(measure));
}
