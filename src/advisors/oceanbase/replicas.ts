import { groupBy } from "remeda";
import type { ClusterServer } from "../../model/cluster.js";
import { type Member, type Replication, type Service, serviceOf } from "./majority.js";
import type { Holding } from "./units.js";

const UNKNOWN: Replication = { localities: [], hasArbiter: false };

/** Says whether tenants serve, as things are or with one more server lost. */
export class Replicas {
  private readonly servers: ReadonlyMap<string, ClusterServer>;
  private readonly unitsOf: Partial<Record<string, Holding[]>>;
  private readonly now = new Map<string, Service>();

  constructor(
    servers: readonly ClusterServer[],
    holdings: readonly Holding[],
    private readonly replication: ReadonlyMap<string | undefined, Replication>,
  ) {
    this.servers = new Map(servers.map((server) => [server.address, server]));
    // A unit that is being deleted has replicas until its log streams have left it.
    const members = holdings.filter(({ isLeftover, isDeleting }) => !isLeftover || isDeleting);
    this.unitsOf = groupBy(members, ({ tenant }) => tenant && `tenant ${tenant}`);
  }

  /** An ungranted pool serves nothing, and so loses nothing. */
  serviceOf(tenant: string | undefined, lost?: string): Service {
    if (tenant === undefined) return "goesOn";
    const judge = (): Service => serviceOf(this.replicationOf(tenant), this.membersOf(tenant, lost));
    if (lost !== undefined) return judge();
    if (!this.now.has(tenant)) this.now.set(tenant, judge());
    return this.now.get(tenant) as Service;
  }

  replicationOf(tenant: string): Replication {
    return this.replication.get(tenant) ?? UNKNOWN;
  }

  hasUnitDown(tenant: string): boolean {
    return this.membersOf(tenant).some(({ isDown }) => isDown);
  }

  /** The zones of its LOCALITY in which the export shows no unit of it. */
  zonesUnseen(tenant: string): string[] {
    const seen = new Set(this.membersOf(tenant).map(({ zone }) => zone));
    const voters = this.replicationOf(tenant).localities[0] ?? [];
    return voters.map(({ zone }) => zone).filter((zone) => !seen.has(zone));
  }

  private membersOf(tenant: string, lost?: string): Member[] {
    const isDown = (address: string): boolean => address === lost || this.servers.get(address)?.status === "inactive";
    return (this.unitsOf[`tenant ${tenant}`] ?? []).map(({ server, migratingTo = server, groupId }) => ({
      zone: this.servers.get(server)?.zone ?? "",
      groupId,
      isDown: isDown(server) === isDown(migratingTo) ? isDown(server) : "perhaps",
    }));
  }
}
