// What differs between two versions of a tenant's settings, and what it takes to go from one to the other.
import { isDeepEqual } from "remeda";
import { fileKeyOf } from "../../../protocol/files/keys.js";
import { type Effect, SERVICE_KEYS, type ServiceSpec, type TenantSettings } from "../../../protocol/files/settings.js";

export interface ChangedKey {
  /** As in a tenants file. It names a variable, never its value. */
  readonly key: string;
  /** Absent for a service that is added or removed. */
  readonly effect?: Effect;
}

/** Stored records have lost their undefined fields, so compare as JSON does. */
export function isSame(a: unknown, b: unknown): boolean {
  if (a === b || a === undefined || b === undefined) return a === b;
  const [textA, textB] = [JSON.stringify(a), JSON.stringify(b)];
  return textA === textB || isDeepEqual(JSON.parse(textA), JSON.parse(textB));
}

function differing<Value extends object>(a: Value, b: Value): (keyof Value & string)[] {
  return (Object.keys({ ...a, ...b }) as (keyof Value & string)[]).filter((field) => !isSame(a[field], b[field]));
}

/** Each review of a roll-out asks about every unit, and a service's record never changes. */
const verdicts = new WeakMap<ServiceSpec, { readonly to: ServiceSpec; readonly restarts: boolean }>();

export function takesRestart(from: ServiceSpec, to: ServiceSpec): boolean {
  const known = verdicts.get(from);
  if (known?.to === to) return known.restarts;
  const restarts = differing(from, to).some((field) => SERVICE_KEYS[field].effect === "restart");
  verdicts.set(from, { to, restarts });
  return restarts;
}

function changedServiceKeys(before: ServiceSpec | undefined, after: ServiceSpec | undefined): ChangedKey[] {
  if (!before || !after) return [{ key: "service" }];
  return differing(before, after).flatMap((field) => {
    const keys = field === "env" ? differing(before.env, after.env).map((name) => `env.${name}`) : [fileKeyOf(field)];
    return keys.map((key) => ({ key: `service.${key}`, effect: SERVICE_KEYS[field].effect }));
  });
}

export function changedKeys(before: TenantSettings, after: TenantSettings): ChangedKey[] {
  return differing(before, after).flatMap((field) =>
    field === "service" ? changedServiceKeys(before.service, after.service) : { key: fileKeyOf(field), effect: "live" },
  );
}
