import { sortBy, sumBy } from "remeda";
import { splitAddress } from "../../model/address.js";
import { sortByAddress } from "../../model/address-order.js";
import { BYTES_PER_MB, formatElapsed } from "../../model/quantities.js";
import { atOnce, type Steps } from "../../model/steps.js";
import { counted } from "../../model/text.js";
import { loadOf, type Weights, zoneLoad } from "../../planner/rules/load.js";
import type { RouteInput } from "../../protocol/api/routes.js";
import type { ServerView, StatusView, TenantView, UnitView, ZoneView } from "../../protocol/api/views.js";
import { silenceOf } from "../core/agents/silence.js";
import { leftoversOn, unitsAtHome } from "../core/copies/look-up.js";
import { declaredBookAt, declaredBooksIn, openSomeBooks, statusOf } from "../core/state/ledger.js";
import type { ServerRecord } from "../core/state/records.js";
import type { RootState } from "../core/state/state.js";
import { conditionOf } from "../core/units/condition.js";
import { drainOf } from "../core/zones/drain.js";
import { balancerIdleReason } from "../core/zones/planning.js";
import type { RootService } from "../root-service.js";
import { readInSlices, visitInSteps } from "../slices.js";
import { isThisMachine } from "../this-machine.js";
import { type Alert, clusterAlerts, serverAlerts, tenantAlerts, unitAlerts } from "./alerts.js";
import { migrationView, planView } from "./moves.js";
import { addUse, type TenantUses, tenantView } from "./tenants.js";
import { freshUsage, unitView } from "./units.js";

export type Survey = Omit<StatusView, "alerts"> & { readonly alerts: Alert[] };
type Query = RouteInput<"status">;

function zoneView(state: RootState, zone: string): ZoneView {
  const { weights, average } = zoneLoad(declaredBooksIn(state, zone));
  const plan = state.runningPlanOfZone.first(zone);
  const idle = state.watchOf(zone).planning ? undefined : balancerIdleReason(state, zone);
  const running =
    plan && `running plan ${plan.id} (${plan.cause}): ${plan.completed} of ${counted(plan.moveCount, "move")} done`;
  return {
    zone,
    weights,
    averageLoad: average,
    tolerancePercent: state.settings.server_balance_cpu_mem_tolerance_percent,
    balancer: running ?? (idle === undefined ? "planning" : `idle: ${idle}`),
    plan: plan && planView(state, plan.id),
  };
}

/** A standby's machine budgets for a root service too, but only this process's memory is known here. */
function hostsThisRoot({ address, node }: ServerRecord): boolean {
  const isBudgeted = node.budget?.services.some(({ name }) => name === "root") ?? false;
  return isBudgeted && isThisMachine(splitAddress(address).host);
}

function serverView(state: RootState, server: ServerRecord, weights: Weights, units: number): ServerView {
  const { address, node, silentSince } = server;
  const book = declaredBookAt(state, address);
  const { usage: lastUsage, status: heard, lastHeardAt } = state.presenceOf(address);
  const usage = freshUsage(state, address);
  const ofUnits = Object.values(usage?.units ?? {});
  const uses = [...ofUnits.map((unit) => unit.memory), ...Object.values(usage?.tasks ?? {})];
  const { drain, detail } = drainOf(state, server);
  return {
    address,
    zone: node.zone,
    status: server.maintenance ? "maintenance" : statusOf(server),
    detail:
      silentSince === undefined
        ? (detail ?? server.setAside)
        : `${silenceOf(server)} for ${formatElapsed(state.now - silentSince)}`,
    awaitsUpgrade: server.liveness === "upgrading" || undefined,
    drain,
    labels: node.labels,
    load: loadOf(book, weights),
    cpu: node.milliCpu / 1000,
    reservedCpu: book.used.milliCpu / 1000,
    memoryMb: node.memoryMb,
    reservedMb: book.used.memoryMb,
    usedMb: usage && Math.round(uses.reduce((total, use) => total + (use?.usedMb ?? 0), 0)),
    usedCpu: usage && sumBy(ofUnits, ({ milliCpu = 0 }) => milliCpu) / 1000,
    freeDiskMb: lastUsage?.freeDiskMb,
    diskMb: lastUsage?.diskMb,
    units,
    standbys: state.standbysOnServer.count(address) || undefined,
    hasRestic: node.hasRestic,
    clearing: leftoversOn(state, address).map((leftover) => leftover.unitId),
    heardAt: heard && lastHeardAt,
    silentSince,
    version: node.version,
    enforcement: node.enforcement,
    budget: node.budget,
    systemServices: node.systemServices,
    systemUsedMb: {
      ...(hostsThisRoot(server) && { root: Math.round(process.memoryUsage.rss() / BYTES_PER_MB) }),
      ...usage?.systemMb,
    },
  };
}

function* surveyUnits(state: RootState, query: Query): Steps<Pick<Survey, "units" | "unitCounts" | "alerts">> {
  const { limit = Number.POSITIVE_INFINITY } = query;
  const units: UnitView[] = [];
  const unitCounts: StatusView["unitCounts"] = {};
  const alerts: Alert[] = [];
  yield* visitInSteps(
    state.units.keys().sort((a, b) => a - b),
    (id) => {
      const unit = state.units.find(id);
      if (!unit) return;
      const condition = conditionOf(state, unit);

      unitCounts[condition.state] = (unitCounts[condition.state] ?? 0) + 1;
      alerts.push(...unitAlerts(state, unit, condition));
      if (units.length < limit) units.push(unitView(state, unit));
    },
  );
  return { units, unitCounts, alerts };
}

export function* surveySteps(state: RootState, query: Query): Steps<Survey> {
  const ofServers: Alert[] = [];
  for (const { name } of state.zones.all()) while (!openSomeBooks(state, name)) yield;
  const zones = sortBy(state.zones.all(), (zone) => zone.name).map((zone) => zoneView(state, zone.name));
  const servers: ServerView[] = [];
  const uses: TenantUses = new Map();
  for (const { zone, weights } of zones) {
    yield* visitInSteps(
      sortByAddress(state.serversInZone.get(zone), ({ address }) => address),
      ({ address }) => {
        const server = state.servers.find(address);
        if (server?.node.zone !== zone) return;
        const [atHome, usage] = [unitsAtHome(state, address), freshUsage(state, address)];
        for (const unit of atHome) addUse(state, uses, unit, usage);
        const view = serverView(state, server, weights, atHome.length);
        servers.push(view);
        ofServers.push(...serverAlerts(state, view));
      },
    );
  }
  const tenants: TenantView[] = [];
  yield* visitInSteps(
    state.tenants.keys().sort((a, b) => a - b),
    (id) => {
      const tenant = state.tenants.find(id);
      if (tenant) tenants.push(tenantView(state, tenant, uses));
    },
  );
  const { units, unitCounts, alerts: ofUnits } = yield* surveyUnits(state, query);
  const alerts = [
    ...clusterAlerts(state),
    ...ofServers,
    ...ofUnits,
    ...tenants.flatMap((tenant) => tenantAlerts(state, tenant)),
  ];
  const migrations = state.migrationsByProgress.get("active").map((move) => migrationView(state, move.id));
  const clusterId = state.cluster.get("cluster").id;
  return { clusterId, at: state.now, alerts, zones, servers, tenants, units, unitCounts, migrations };
}

function* statusSteps(state: RootState, query: Query): Steps<StatusView> {
  const survey = yield* surveySteps(state, query);
  return { ...survey, alerts: survey.alerts.map(({ message }) => message) };
}

export function statusView(state: RootState, query: Query = {}): StatusView {
  return atOnce(statusSteps(state, query));
}

/** On a large cluster this is not of one moment: each row is as it was when its turn came. */
export function readStatus(service: RootService, query: Query): Promise<StatusView> {
  return readInSlices(service, (state) => statusSteps(state, query));
}
