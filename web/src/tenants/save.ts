import { waitFor } from "../../../src/client/waiting.js";
import { InputError, OperationError } from "../../../src/model/errors.js";
import { Refused } from "../../../src/model/refused.js";
import type { RouteOutput } from "../../../src/protocol/api/routes.js";
import { call, connect } from "../api/call.js";
import { editedEntry, type TenantEntry, type TenantFields } from "./entry.js";

export interface TenantChange {
  readonly name: string;
  readonly isNew: boolean;
  readonly edits: Partial<TenantFields>;
  readonly makeRoom: boolean;
  readonly trashData: boolean;
}

export function entryOf({ tenants }: { tenants: Record<string, unknown> }, name: string): TenantEntry | undefined {
  return Object.hasOwn(tenants, name) ? (tenants[name] as TenantEntry) : undefined;
}

/** The edits go on top of the tenant as it is at this moment. */
export async function sendChange(change: TenantChange, dryRun: boolean): Promise<RouteOutput<"apply">> {
  const { name, isNew, edits, makeRoom, trashData } = change;
  const entry = entryOf(await call("exportTenants", {}), name);
  if (isNew && entry) throw new InputError(`there is already a tenant ${name}`);
  if (!isNew && !entry) throw new InputError(`tenant ${name} has been dropped`);
  if (edits.zones?.length === 0) throw new InputError("choose at least one zone");
  const tenants = { [name]: editedEntry(entry ?? {}, edits) };
  return call("apply", { tenants, dryRun, makeRoom, trashData, outsideFile: true });
}

/** The root service makes the room and applies the change, whether or not this page still waits. */
export async function saveChange(change: TenantChange): Promise<void> {
  const answer = await sendChange(change, false);
  if (answer.applied) return;
  const { apply, refused, problems } = await waitFor(connect(), answer);
  if (refused) throw new Refused(refused.code, refused.message, refused.refusal);
  if (!apply?.applied) throw new OperationError(problems.join("\n"));
}
