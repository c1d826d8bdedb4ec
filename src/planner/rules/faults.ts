import { type Cluster, type Owner, ownerOf } from "../../model/cluster.js";
import { formatCpu, formatSize } from "../../model/quantities.js";
import { booksOf } from "./books.js";
import type { ServerBook } from "./fit.js";

const MEASURES = [
  { field: "milliCpu", label: "CPU", format: formatCpu },
  { field: "maxMilliCpu", label: "max CPU", format: formatCpu },
  { field: "memoryMb", label: "memory", format: formatSize },
  { field: "logDiskMb", label: "log disk", format: formatSize },
  { field: "dataDiskMb", label: "data disk", format: formatSize },
] as const;

export function measureOf(field: (typeof MEASURES)[number]["field"]): (typeof MEASURES)[number] {
  return MEASURES.find((measure) => measure.field === field)!;
}

/** Each resource of which the server has given out more than it has: `memory 70G of 64G`. */
export function overdrafts({ server: { capacity }, used }: ServerBook): string[] {
  const sameCpuRule = capacity.maxMilliCpu === capacity.milliCpu && used.maxMilliCpu === used.milliCpu;
  return MEASURES.filter(({ field }) => used[field] > capacity[field] && !(field === "maxMilliCpu" && sameCpuRule)).map(
    ({ field, label, format }) => `${label} ${format(used[field])} of ${format(capacity[field])}`,
  );
}

/** How a cluster already breaks the fit rule, in words. */
export function faultsOf(cluster: Cluster): string[] {
  const faults = [...booksOf(cluster).values()].flatMap((book) => {
    const over = overdrafts(book);
    return over.length > 0 ? [`${book.server.address} is over capacity: ${over.join(", ")}`] : [];
  });
  const held = new Map(cluster.servers.map((server) => [server.address, new Map<Owner, number>()]));
  for (const unit of cluster.units) {
    const server = unit.migratingTo ?? unit.server;
    const owner = ownerOf(unit);
    const other = held.get(server)?.get(owner);
    if (other === undefined) held.get(server)?.set(owner, unit.id);
    else faults.push(`${server} holds ${owner} twice: units ${other} and ${unit.id}`);
  }
  return faults;
}
