import { parseAddress } from "../../model/address.js";
import type { Cluster, ClusterServer } from "../../model/cluster.js";
import { InputError, inputAt } from "../../model/errors.js";
import { parseWholeNumber } from "../../model/quantities.js";
import type { Resources } from "../../model/resources.js";
import { ALL_RESOURCES } from "../../model/resources.js";
import { didYouMean } from "../../model/text.js";
import { dashed } from "../options.js";

const MAX_COUNT = 10_000;

/** What `--add-server` says. The rest is taken from the zone's most common server. */
export interface AddedServer {
  readonly address?: string;
  readonly zone?: string;
  readonly count?: number;
  readonly label?: string;
  readonly capacity: Partial<Resources>;
}

const READERS: Record<string, (value: string) => Partial<AddedServer>> = {
  address: (value) => ({ address: parseAddress(value) }),
  zone: (zone) => ({ zone }),
  count: (value) => ({ count: parseWholeNumber(value, 1, MAX_COUNT) }),
  label: (label) => ({ label }),
  ...Object.fromEntries(
    ALL_RESOURCES.map(({ key, field, parsePositive }) => [
      dashed(key),
      (value: string) => ({ capacity: { [field]: parsePositive(value) } }),
    ]),
  ),
};

/** Reads `zone=z1,cpu=16,memory=64G,count=2`. A word by itself is an address or a zone. */
export function parseAddedServer(text: string): AddedServer {
  let added: AddedServer = { capacity: {} };
  const seen = new Set<string>();
  for (const part of text.split(",").map((each) => each.trim())) {
    const [, typed = /:\d+$/.test(part) ? "address" : "zone", value = part] = /^(.*?)\s*=\s*(.*)$/.exec(part) ?? [];
    const key = Object.keys(READERS).find(
      (known) => known.replace("-", "") === typed.toLowerCase().replace(/[-_]/g, ""),
    );
    const read = READERS[key ?? ""];
    const keys = Object.keys(READERS);
    if (!key || !read)
      throw new InputError(`unknown key ${typed}${didYouMean(typed, keys) || `; the keys are ${keys.join(", ")}`}`);
    if (seen.has(key) || value === "")
      throw new InputError(`"${text}" is unclear; write it like zone=z1,cpu=16,memory=64G`);
    seen.add(key);
    const more = inputAt(key, () => read(value));
    added = { ...added, ...more, capacity: { ...added.capacity, ...more.capacity } };
  }
  if (added.address && (added.count ?? 1) > 1) throw new InputError("give an address or a count, not both");
  return added;
}

function mostCommon(servers: readonly ClusterServer[]): Resources | undefined {
  const groups = new Map<string, { capacity: Resources; count: number }>();
  for (const { capacity } of servers) {
    const key = JSON.stringify(capacity);
    groups.set(key, { capacity, count: (groups.get(key)?.count ?? 0) + 1 });
  }
  return [...groups].sort(
    ([keyA, a], [keyB, b]) => b.count - a.count || b.capacity.memoryMb - a.capacity.memoryMb || (keyA < keyB ? -1 : 1),
  )[0]?.[1].capacity;
}

function zoneAndCapacity(cluster: Cluster, added: AddedServer, defaultZone?: string): [string, Resources] {
  const zones = [...new Set(cluster.servers.map((server) => server.zone))].sort();
  const zone = added.zone ?? defaultZone ?? (zones.length === 1 ? zones[0] : undefined);
  if (zone === undefined) throw new InputError(`say which zone, like zone=${zones[0]}`);
  const usual = mostCommon(cluster.servers.filter((server) => server.zone === zone));
  if (!usual) throw new InputError(`there is no zone ${zone}; the zones are ${zones.join(", ")}`);
  const milliCpu = added.capacity.milliCpu ?? usual.milliCpu;
  const maxMilliCpu = usual.milliCpu > 0 ? Math.floor((milliCpu * usual.maxMilliCpu) / usual.milliCpu) : milliCpu;
  return [zone, { ...usual, maxMilliCpu, ...added.capacity }];
}

/** The cluster with empty servers added, named new-1:2882, new-2:2882, ... unless an address was given. */
export function withAddedServers(cluster: Cluster, additions: readonly AddedServer[], defaultZone?: string): Cluster {
  const servers = [...cluster.servers];
  const taken = new Set(servers.map((server) => server.address));
  let serial = 0;
  const freshAddress = (): string => (taken.has(`new-${++serial}:2882`) ? freshAddress() : `new-${serial}:2882`);
  for (const added of additions) {
    const [zone, capacity] = inputAt("--add-server", () => zoneAndCapacity(cluster, added, defaultZone));
    for (let count = 0; count < (added.count ?? 1); count++) {
      const address = added.address ?? freshAddress();
      if (taken.has(address)) throw new InputError(`--add-server: there is already a server ${address}`);
      taken.add(address);
      servers.push({ address, zone, status: "active", capacity, ...(added.label && { labels: [added.label] }) });
    }
  }
  return { ...cluster, servers };
}
