import type { Cluster, Group } from "../../model/cluster.js";
import { ALL_RESOURCES } from "../../model/resources.js";
import { booksOf, groupsOfUnit } from "./books.js";
import type { ServerBook } from "./fit.js";

/** Each resource of which the server has given out more than it has: `memory 70G of 64G`. */
export function overdrafts({ server: { capacity }, used }: ServerBook): string[] {
  const sameCpuRule = capacity.maxMilliCpu === capacity.milliCpu && used.maxMilliCpu === used.milliCpu;
  return ALL_RESOURCES.filter(
    ({ field, kind }) => used[field] > capacity[field] && !(kind === "ceiling" && sameCpuRule),
  ).map(({ field, label, format }) => `${label} ${format(used[field])} of ${format(capacity[field])}`);
}

/** How a cluster already breaks the fit rule, in words. */
export function faultsOf(cluster: Cluster): string[] {
  const faults = [...booksOf(cluster).values()].flatMap((book) => {
    const over = overdrafts(book);
    return over.length > 0 ? [`${book.server.address} is over capacity: ${over.join(", ")}`] : [];
  });
  const held = new Map(cluster.servers.map((server) => [server.address, new Map<Group, number>()]));
  for (const unit of cluster.units) {
    const server = unit.migratingTo ?? unit.server;
    for (const group of groupsOfUnit(unit)) {
      const other = held.get(server)?.get(group);
      if (other === undefined) held.get(server)?.set(group, unit.id);
      else faults.push(`${server} holds ${group} twice: units ${other} and ${unit.id}`);
    }
  }
  return faults;
}
