import { InputError, OperationError } from "../../../src/model/errors.js";
import type { ApplyView } from "../../../src/protocol/api/views.js";
import { call } from "../api/call.js";
import { POLL_MS } from "../api/hooks.js";
import { editedEntry, type TenantEntry, type TenantFields } from "./entry.js";

/** Each round makes room in one zone, or for one unit's growth. */
const MAX_ROOM_ROUNDS = 100;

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
export async function sendChange(change: TenantChange, dryRun: boolean): Promise<ApplyView> {
  const { name, isNew, edits, makeRoom, trashData } = change;
  const entry = entryOf(await call("exportTenants", {}), name);
  if (isNew && entry) throw new InputError(`there is already a tenant ${name}`);
  if (!isNew && !entry) throw new InputError(`tenant ${name} has been dropped`);
  if (edits.zones?.length === 0) throw new InputError("choose at least one zone");
  const tenants = { [name]: editedEntry(entry ?? {}, edits) };
  return call("apply", { tenants, dryRun, makeRoom, trashData, outsideFile: true });
}

async function planEnded(id: number): Promise<void> {
  for (;;) {
    const { state, stopReason } = await call("plan", { id });
    if (state === "done") return;
    if (state === "stopped") throw new OperationError(`no room was made, and nothing was applied: ${stopReason}`);
    await new Promise((resolve) => setTimeout(resolve, POLL_MS / 2));
  }
}

export async function saveChange(change: TenantChange): Promise<void> {
  for (let round = 0; round < MAX_ROOM_ROUNDS; round += 1) {
    const { roomPlan } = await sendChange(change, false);
    if (roomPlan === undefined) return;
    await planEnded(roomPlan);
  }
  throw new OperationError(`it still does not fit after making room ${MAX_ROOM_ROUNDS} times; nothing was applied`);
}
