import { type Cluster, type ClusterUnit, ownerOf } from "../../model/cluster.js";
import { InputError } from "../../model/errors.js";
import type { PlanReport } from "../../model/plan-report.js";
import { formatCpu } from "../../model/quantities.js";
import { NO_RESOURCES, type Resources } from "../../model/resources.js";
import { counted, didYouMean } from "../../model/text.js";
import type { NewUnits } from "../../oceanbase/placement.js";
import { lacking } from "../../oceanbase/queries.js";
import { LOG_DISK_PER_MEMORY } from "../../oceanbase/units.js";
import { type Zone, zonesOf } from "../../planner/encode.js";
import { zonesConcerned } from "../../planner/plan.js";
import { afterMoves } from "../../planner/replay.js";
import { reportOf } from "../../planner/report.js";
import type { Input } from "../oceanbase/input.js";
import { printWarning } from "../output.js";
import { type Answer, joinReports, type Search } from "./answer.js";
import { furtherUnits, type Growth, planGrowth } from "./growth.js";
import { largestGrown, largestNew } from "./largest.js";

/** The flags of `plan room`. */
export interface RoomQuestion {
  readonly zone?: readonly string[];
  readonly server?: readonly string[];
  readonly cpu?: number;
  readonly maxCpu?: number;
  readonly memory?: number;
  readonly logDisk?: number;
  readonly tenant?: string;
  readonly units?: number;
  readonly grow?: string;
  readonly maxMoves?: number;
}

/** `--zone a --zone b`, or a list as OceanBase prints it. Without the flag, every zone. */
function zonesAsked(cluster: Cluster, typed: readonly string[] | undefined): Zone[] {
  const zones = zonesOf(cluster);
  if (!typed) return zones;
  const known = zones.map((zone) => zone.name);
  const names = typed.flatMap((text) =>
    known.includes(text) ? [text] : text.split(/[,;]/).map((name) => name.trim()),
  );
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new InputError(`there is no zone ${unknown}; the zones are ${known.join(", ")}`);
  return zones.filter((zone) => names.includes(zone.name));
}

/** With `--server`, only the zones of those servers. */
function zonesForNew(cluster: Cluster, { zone, server: servers }: RoomQuestion): Zone[] {
  const asked = zonesAsked(cluster, zone);
  if (!servers) return asked;
  const zones = zonesConcerned(cluster, { goal: "drain", servers });
  const names = (list: readonly Zone[]): string => list.map(({ name }) => name).join(", ");
  if (!zone || names(zones) === names(asked)) return zones;
  throw new InputError(`--server: those servers are in ${names(zones)}, but --zone says ${names(asked)}`);
}

/** The tenant with units that goes by this name, or on OceanBase by this id. */
function tenantCalled({ cluster, survey }: Input, typed: string): string | undefined {
  const names = cluster.units.flatMap((unit) => unit.tenant ?? []);
  if (names.includes(typed)) return typed;
  return (
    survey &&
    (survey.tenantNames.get(Number(typed)) ?? names.find((name) => name.toLowerCase() === typed.toLowerCase()))
  );
}

function lacksNames({ survey }: Input): boolean {
  return survey !== undefined && [...survey.tenantNames].some(([id, name]) => name === String(id));
}

/** As ALTER RESOURCE UNIT does, this changes only what is named. */
function resized(size: Resources, { cpu, maxCpu, memory, logDisk }: RoomQuestion): Resources {
  const milliCpu = cpu ?? size.milliCpu;
  const maxMilliCpu = maxCpu ?? Math.max(milliCpu, size.maxMilliCpu);
  if (maxMilliCpu < milliCpu)
    throw new InputError(`--max-cpu: ${formatCpu(maxMilliCpu)} is under --cpu, ${formatCpu(milliCpu)}`);
  return { ...size, milliCpu, maxMilliCpu, memoryMb: memory ?? size.memoryMb, logDiskMb: logDisk ?? size.logDiskMb };
}

/** Plans zone after zone, each within the moves that the others have left. */
async function overZones(
  zones: readonly Zone[],
  maxMoves: number,
  plan: (zone: Zone, maxMoves: number) => Promise<PlanReport>,
): Promise<PlanReport> {
  const reports: PlanReport[] = [];
  for (const zone of zones)
    reports.push(
      await plan(
        zone,
        reports.reduce((left, { moves }) => left - moves.length, maxMoves),
      ),
    );
  return reports.reduce(joinReports);
}

async function answerNew(input: Input, question: RoomQuestion, search: Search): Promise<Answer> {
  const { memory = 0, server: runsOn, units = 1, maxMoves = Infinity } = question;
  const logDiskPerMemory = input.survey && question.logDisk === undefined ? LOG_DISK_PER_MEMORY : 0;
  const size = resized({ ...NO_RESOURCES, logDiskMb: logDiskPerMemory * memory }, question);
  const known = question.tenant === undefined ? undefined : tenantCalled(input, question.tenant);
  const tenant = known ?? question.tenant;
  if (tenant !== known && input.survey && (lacksNames(input) || input.survey.unitsListed !== "all")) {
    printWarning(
      `no unit in the export is known to be ${tenant}'s, so it is taken for a new tenant; --tenant also takes an id`,
    );
  }
  const zones = zonesForNew(input.cluster, question);
  const report = await overZones(zones, maxMoves, async (zone, left) => {
    const request = { goal: "room", zone: zone.name, size, tenant, runsOn, units } as const;
    return reportOf(zone, request, await search(zone, request, left));
  });
  const owner = ownerOf({ id: -1, tenant });
  const refusals = report.refusals?.filter(({ server }) => runsOn?.includes(server) ?? true);
  return {
    report: { ...report, refusals, largest: largestNew(zones, { size, owner, runsOn }, units, logDiskPerMemory) },
    outcome: afterMoves(input.cluster, report.moves),
    newUnits: zones.map((zone) => ({ zone: zone.name, size, count: units, owner, runsOn })),
  };
}

function tenantToGrow(input: Input, typed: string): string {
  const tenant = tenantCalled(input, typed);
  if (tenant !== undefined) return tenant;
  const cause = `--grow: no unit belongs to a tenant ${typed}`;
  if (input.survey && input.survey.unitsListed !== "all") throw lacking(cause, "DBA_OB_UNITS", "DBA_OB_TENANTS");
  if (lacksNames(input))
    throw lacking(`${cause}, but some tenants are known only by id, which --grow also takes`, "DBA_OB_TENANTS");
  throw new InputError(cause + didYouMean(typed, new Set(input.cluster.units.flatMap((unit) => unit.tenant ?? []))));
}

function growthIn(zone: Zone, tenant: string, question: RoomQuestion): Growth {
  const [first, ...others] = zone.units.filter((unit) => unit.tenant === tenant);
  if (!first)
    throw new InputError(`--grow: ${tenant} has no unit in zone ${zone.name}; ask for new ones with --tenant`);
  const count = others.length + 1;
  const added = (question.units ?? count) - count;
  if (added < 0) throw new InputError(`--units: ${tenant} already has ${counted(count, "unit")} in zone ${zone.name}`);
  return { tenant, units: [first, ...others], added, sizeFor: (unit) => resized(unit.size, question) };
}

async function answerGrowth(input: Input, tenant: string, question: RoomQuestion, search: Search): Promise<Answer> {
  const isGrowing = (unit: ClusterUnit): boolean => unit.tenant === tenant;
  const zones = zonesAsked(input.cluster, question.zone).filter((zone) => question.zone || zone.units.some(isGrowing));
  const ends = new Map<number, ClusterUnit>();
  const newUnits: NewUnits[] = [];
  const report = await overZones(zones, question.maxMoves ?? Infinity, async (zone, left) => {
    const growth = growthIn(zone, tenant, question);
    const [own, grown] = await planGrowth(zone, growth, search, left);
    for (const unit of grown.units) ends.set(unit.id, unit);
    const { size } = furtherUnits(zone.name, growth);
    if (growth.added > 0)
      newUnits.push({ zone: zone.name, size, count: growth.added, owner: ownerOf(growth.units[0]) });
    return own;
  });
  return {
    report: { ...report, grows: tenant, largest: newUnits.length > 0 ? undefined : largestGrown(zones, isGrowing) },
    outcome: { ...input.cluster, units: input.cluster.units.map((unit) => ends.get(unit.id) ?? unit) },
    newUnits,
  };
}

/** Checks what can be checked before any input is read. */
export function checkRoomQuestion({ cpu, maxCpu, memory, logDisk, units, grow }: RoomQuestion): void {
  if (grow === undefined && (cpu === undefined || memory === undefined)) {
    throw new InputError(
      `${cpu === undefined ? "--cpu" : "--memory"} is missing: give a new unit's --cpu and --memory, or --grow TENANT`,
    );
  }
  if ((cpu ?? maxCpu ?? memory ?? logDisk ?? units) === undefined) {
    throw new InputError("--grow: say what grows, with --cpu, --max-cpu, --memory, --log-disk or --units");
  }
}

/** Answers `plan room`. */
export function answerRoom(input: Input, question: RoomQuestion, search: Search): Promise<Answer> {
  return question.grow === undefined
    ? answerNew(input, question, search)
    : answerGrowth(input, tenantToGrow(input, question.grow), question, search);
}
