// Judges from the cluster's status whether services have got where a command sent them. Each judge gives nothing while
// there is more to wait for, and otherwise what fell short.
import { counted } from "../../model/text.js";
import type { StatusView, TaskView, TenantView, UnitView } from "../../protocol/api/views.js";

export type Goal = "running" | "stopped";
export interface Settled {
  readonly units: readonly UnitView[];
  readonly problems: readonly string[];
}

const REACHED: readonly string[] = [];
/** Failures of which the service's own output says nothing. */
const NOT_IN_LOG = /could not (start|be started):|its ready command|in the foreground/;

function whyNotRunning(unit: UnitView): readonly string[] | undefined {
  const { id, server, state, detail, heldBy } = unit;
  const label = `unit ${id} of ${unit.tenant}`;
  if (heldBy === "stop") return [`${label} was stopped meanwhile`];
  if (heldBy === "maintenance")
    return [`${label} is not running: ${server} is in maintenance; \`ballast undrain ${server}\` starts it`];
  if (unit.silentSince !== undefined)
    return [`${label} is not known to be running: ${server} is silent, and takes its orders when its agent returns`];
  if (state === "reserved") return [`${label} has no service any more`];
  if (state === "dataMissing")
    return [`${label} cannot start: its data is missing on ${server}; see \`ballast status\``];
  const seeLog = NOT_IN_LOG.test(detail ?? "") ? "" : `; see \`ballast logs ${id}\``;
  if (state === "failing") return [`${label} is failing on ${server}: ${detail}${seeLog}`];
  if (state === "unreachable") return [`${label} is unreachable: ${detail}`];
  return state === "running" ? REACHED : undefined;
}

function whyNotStopped(unit: UnitView): readonly string[] | undefined {
  const { id, server, state, detail } = unit;
  const label = `unit ${id} of ${unit.tenant}`;
  if (unit.serviceMb === 0) return REACHED;
  if (unit.heldBy === undefined) return [`${label} was started again meanwhile`];
  if (state === "stopped" || state === "dataMissing") return REACHED;
  if (unit.silentSince !== undefined)
    return [`${label} may still be running: ${server} is silent, and stops it when its agent returns`];
  return state === "failing" ? [`${label} is not running, but goes on failing: ${detail}`] : undefined;
}

export function settledUnits(status: StatusView, ids: readonly number[], goal: Goal): Settled | undefined {
  const byId = new Map(status.units.map((unit) => [unit.id, unit]));
  const judge = goal === "running" ? whyNotRunning : whyNotStopped;
  const verdicts = ids.map((id) => {
    const unit = byId.get(id);
    return unit ? judge(unit) : [`unit ${id} was removed meanwhile`];
  });
  if (verdicts.includes(undefined)) return undefined;
  return { units: ids.flatMap((id) => byId.get(id) ?? []), problems: verdicts.flatMap((verdict) => verdict ?? []) };
}

function describeHalt({ name, rollout }: TenantView, wayBack: string): string[] {
  if (!rollout) return [];
  const left = `${counted(rollout.outdatedUnits, "unit")} not restarted`;
  return [
    `the roll-out of ${name} has halted with ${left}: ${rollout.halted}; it goes on once that is mended${wayBack}`,
  ];
}

/** The units are to be running, and their tenants' roll-outs over. */
export function settledRollouts(status: StatusView, ids: readonly number[], wayBack: string = ""): Settled | undefined {
  const settled = settledUnits(status, ids, "running");
  const names = new Set(settled?.units.map(({ tenant }) => tenant));
  const tenants = status.tenants.filter(({ name }) => names.has(name));
  if (!settled || tenants.some(({ rollout }) => rollout && !rollout.halted)) return undefined;
  return { ...settled, problems: [...settled.problems, ...tenants.flatMap((tenant) => describeHalt(tenant, wayBack))] };
}

export function describeUnconfirmed({ id, server, silentSince }: TaskView): string[] {
  if (silentSince === undefined) return [];
  return [`task ${id} may still be running: ${server} is silent, and stops it when its agent returns`];
}

/** The copies that were ordered off their servers are to be stopped and discarded. */
export function settledDiscards(
  { servers }: StatusView,
  concerns: (unit: number, server: string) => boolean,
): string[] | undefined {
  const copies = servers.flatMap(({ address, clearing, silentSince }) =>
    clearing.filter((unit) => concerns(unit, address)).map((unit) => ({ unit, address, silentSince })),
  );
  if (copies.some(({ silentSince }) => silentSince === undefined)) return undefined;
  return copies.map(
    ({ unit, address }) =>
      `unit ${unit} may still be running on ${address}, which is silent; it is stopped and removed when that agent returns`,
  );
}
