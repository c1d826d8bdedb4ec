import { parseLocality, type Replication } from "./majority.js";
import type { Row } from "./sheet.js";
import type { Views } from "./views.js";

export const SYS_TENANT_ID = 1;
export const SYS_TENANT = "sys";

/** Tenants are told apart by id. One whose name the export lacks goes by its id. */
export class Tenants {
  private readonly names = new Map<number, string>([[SYS_TENANT_ID, SYS_TENANT]]);
  private readonly unsettled = new Set<number>();
  private readonly idsByName = new Map<string, number>();
  /** The name of each tenant that holds a unit, by its id. */
  readonly inUse = new Map<number, string>();

  constructor(views: Views) {
    for (const row of views.tenants.flatMap((sheet) => sheet.rows)) {
      const [id, name] = [row.id("TENANT_ID"), row.text("TENANT_NAME")];
      if (id === undefined || name === undefined || id === SYS_TENANT_ID) continue;
      this.names.set(id, name);
      if (/^(CREATING|DROPPING|RESTORE)/.test(row.sheet.has("UNIT_ID") ? "" : (row.status() ?? "")))
        this.unsettled.add(id);
    }
  }

  /** The tenant of a unit's row, or nothing for an ungranted pool. */
  nameIn(row: Row): string | undefined {
    const id = row.id("TENANT_ID");
    if (id === undefined) return row.text("TENANT_NAME");
    const name = this.names.get(id) ?? String(id);
    // A tenant that was dropped and made again leaves its name on two ids.
    const unique = (this.idsByName.get(name) ?? id) === id ? name : `${name} (${id})`;
    this.idsByName.set(unique, id);
    this.inUse.set(id, unique);
    return unique;
  }

  /** The same name for a row of another view, once the units have been read. */
  knownAs(row: Row): string | undefined {
    const id = row.id("TENANT_ID");
    return id === undefined ? row.text("TENANT_NAME") : this.nameOf(id);
  }

  nameOf(id: number): string {
    return this.inUse.get(id) ?? this.names.get(id) ?? String(id);
  }

  /** Being created, restored or dropped. */
  isUnsettled(name: string | undefined): boolean {
    return name !== undefined && this.unsettled.has(this.idsByName.get(name) ?? -1);
  }

  unnamed(): number[] {
    return [...this.inUse.keys()].filter((id) => !this.names.has(id)).sort((a, b) => a - b);
  }
}

/** How each tenant is replicated, by its name. */
export function replicationIn(views: Views, tenants: Tenants): Map<string | undefined, Replication> {
  const read = (row: Row): Replication => {
    const [now, before] = (["LOCALITY", "PREVIOUS_LOCALITY"] as const).map((column) =>
      parseLocality(row.text(column) ?? ""),
    );
    return {
      localities: now ? [now, ...(before ? [before] : [])] : [],
      hasArbiter: row.text("ARBITRATION_SERVICE_STATUS")?.toUpperCase() === "ENABLED",
    };
  };
  return new Map(views.localities.flatMap((sheet) => sheet.rows).map((row) => [tenants.knownAs(row), read(row)]));
}
