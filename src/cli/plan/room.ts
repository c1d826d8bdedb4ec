import { growthOf } from "../../advisors/oceanbase/growth.js";
import { lacking } from "../../advisors/oceanbase/queries.js";
import { refusalsOf } from "../../advisors/oceanbase/rules/refusals.js";
import { LOG_DISK_PER_MEMORY } from "../../advisors/oceanbase/units.js";
import type { Cluster, ClusterUnit } from "../../model/cluster.js";
import { InputError } from "../../model/errors.js";
import { formatCpu } from "../../model/quantities.js";
import { NO_RESOURCES, type Resources, resized, type SizeChange } from "../../model/resources.js";
import { counted, didYouMean } from "../../model/text.js";
import type { Search } from "../../planner/questions/room/answer.js";
import { answerGrowth, answerNew } from "../../planner/questions/room/questions.js";
import { type Zone, zonesConcerned, zonesOf } from "../../planner/rules/zones.js";
import type { OwnAnswer } from "../oceanbase/advice.js";
import type { Input } from "../oceanbase/input.js";

/** The flags of `plan room`. */
export interface RoomQuestion extends SizeChange {
  readonly zone?: readonly string[];
  readonly server?: readonly string[];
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

function checkMaxCpu({ milliCpu, maxMilliCpu }: Resources): void {
  if (maxMilliCpu < milliCpu)
    throw new InputError(`--max-cpu: ${formatCpu(maxMilliCpu)} is under --cpu, ${formatCpu(milliCpu)}`);
}

async function askNew(input: Input, question: RoomQuestion, search: Search): Promise<OwnAnswer> {
  const { memory = 0, server: runsOn, units = 1 } = question;
  const logDiskPerMemory = input.survey && question.logDisk === undefined ? LOG_DISK_PER_MEMORY : 0;
  const size = resized({ ...NO_RESOURCES, logDiskMb: logDiskPerMemory * memory }, question);
  checkMaxCpu(size);
  const known = question.tenant === undefined ? undefined : tenantCalled(input, question.tenant);
  const tenant = known ?? question.tenant;
  const zones = zonesForNew(input.cluster, question);
  const { cluster, survey } = input;
  // MIGRATE UNIT takes a unit at the size that it has, whatever the floors are by now.
  const isMigration =
    runsOn && cluster.units.some((unit) => known && unit.tenant === known && unit.size.memoryMb === memory);
  const refused = survey && !isMigration ? refusalsOf({ survey, sizes: [size] }) : [];
  const maxMoves = refused.length > 0 ? 0 : question.maxMoves;
  const answer = await answerNew(cluster, { zones, size, tenant, runsOn, units, logDiskPerMemory }, search, maxMoves);
  return { ...answer, tenant, refused };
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

async function askGrowth(
  { cluster, survey }: Input,
  tenant: string,
  question: RoomQuestion,
  search: Search,
): Promise<OwnAnswer> {
  const unitsIn = (zone: Zone): ClusterUnit[] => zone.units.filter((unit) => unit.tenant === tenant);
  const zones = zonesAsked(cluster, question.zone).filter((zone) => question.zone || unitsIn(zone).length > 0);
  for (const zone of zones) {
    const own = unitsIn(zone);
    if (own.length === 0)
      throw new InputError(`--grow: ${tenant} has no unit in zone ${zone.name}; ask for new ones with --tenant`);
    if ((question.units ?? own.length) < own.length)
      throw new InputError(`--units: ${tenant} already has ${counted(own.length, "unit")} in zone ${zone.name}`);
    for (const unit of own) checkMaxCpu(resized(unit.size, question));
  }
  const names = zones.map(({ name }) => name);
  const growth = survey && growthOf(survey, tenant, names, (size) => resized(size, question), question.units);
  const refused =
    survey && growth ? refusalsOf({ survey, growth, sizes: growth.resizes.map(({ after }) => after) }) : [];
  const maxMoves = refused.length > 0 ? 0 : question.maxMoves;
  const answer = await answerGrowth(
    cluster,
    { zones, tenant, change: question, units: question.units },
    search,
    maxMoves,
  );
  return { ...answer, growth, refused };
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
export function answerRoom(input: Input, question: RoomQuestion, search: Search): Promise<OwnAnswer> {
  return question.grow === undefined
    ? askNew(input, question, search)
    : askGrowth(input, tenantToGrow(input, question.grow), question, search);
}
