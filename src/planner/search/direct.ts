import type { Layout } from "./layout.js";
import { NONE } from "./penalty.js";

/** The least-loaded server where the unit fits now, which leaves the balancer least to do afterwards. */
export function lightestFit(layout: Layout, unit: number): number {
  const { openServers, load } = layout;
  let best = NONE;
  for (let index = 0; index < openServers.length; index++) {
    const server = openServers[index]!;
    if ((best === NONE || load[server]! < load[best]!) && layout.fits(server, unit)) best = server;
  }
  return best;
}
