import { Fleet, tenantEntry } from "./fleet.js";

const SERVERS = 1000;
const CLIENTS = 128;
const UNITS = 20_000;

export interface Load {
  readonly unitsPerRequest: number;
  readonly hasService: boolean;
}

/** Fills one empty zone. Each request creates one tenant, and is answered only once it is durable. */
export function measurePlacements(etcdUrls: string[] | undefined, { unitsPerRequest, hasService }: Load) {
  return Fleet.during(etcdUrls, async (fleet) => {
    await fleet.addServers(SERVERS);
    let [sent, placed] = [0, 0];
    const client = async () => {
      while (sent < UNITS / unitsPerRequest) {
        const tenants = { [`t${sent}`]: tenantEntry(sent++, unitsPerRequest, hasService) };
        const { changes } = await fleet.api.call("/v1/apply", { tenants });
        placed += changes.filter(({ action }) => action === "place").length;
      }
    };
    const [beganAt, cpuBeforeMs] = [performance.now(), fleet.rootCpuMs()];
    await Promise.all(Array.from({ length: CLIENTS }, client));
    const [tookMs, cpuMs] = [performance.now() - beganAt, fleet.rootCpuMs() - cpuBeforeMs];
    if (hasService) await fleet.untilRunning(UNITS);
    const runningAfterMs = hasService ? performance.now() - beganAt : undefined;

    await fleet.killRoot();
    await fleet.startRoot();
    const kept = (await fleet.api.call("/v1/status")).units.length;
    if (placed !== UNITS || kept !== UNITS)
      throw new Error(`of ${UNITS} units, ${placed} were placed and ${kept} kept`);
    return { perSecond: (1000 * placed) / tookMs, cpuMicroseconds: (1000 * cpuMs) / placed, runningAfterMs };
  });
}
