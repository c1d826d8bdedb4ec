import { heapMbOf, heapWarning } from "../../../memory/heap.js";
import { grantMb, type RequestRules } from "../../../memory/normalise.js";
import { previewEnv } from "../../../model/env.js";
import { InputError } from "../../../model/errors.js";
import { formatSize } from "../../../model/quantities.js";
import { Refused } from "../../../model/refused.js";
import { previewServiceEnv, taskVariableNamesOf } from "../../../model/tenant.js";
import { taskWarnings } from "../commands/argument-warnings.js";
import { homeOf } from "../copies/look-up.js";
import { serviceOf, tenantNamed, tenantOf, unitNumbered, unitsOfTenant } from "../state/look-up.js";
import type { TenantRecord } from "../state/records.js";
import type { RootState } from "../state/state.js";
import { isKeptApart, notApart } from "./apart.js";
import { roomForTaskMb } from "./room.js";
import { requestRulesOf } from "./rules.js";

const MAX_QUEUED_TASKS_PER_TENANT = 5000;
const PROGRAM_NAME_KEPT = 200;

export interface TaskInput {
  readonly tenant?: string | undefined;
  /** Runs it beside this unit's service. */
  readonly unit?: number | undefined;
  readonly command: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  /** Absent: the least that is granted. */
  readonly memoryMb?: number | undefined;
  readonly stdin?: boolean | undefined;
  readonly attached?: boolean | undefined;
  /** True when a tenant token sent it. */
  readonly fromTenant?: boolean | undefined;
  readonly heapPercent?: number | undefined;
}

function tenantFor(state: RootState, input: TaskInput): TenantRecord {
  const named = input.tenant === undefined ? undefined : tenantNamed(state, input.tenant);
  if (input.unit === undefined) {
    if (named) return named;
    throw new InputError("a task needs a tenant or a unit to run in");
  }
  const owner = tenantOf(state, unitNumbered(state, input.unit));
  if (owner && (named ?? owner) === owner) return owner;
  throw new Refused(
    "not_allowed",
    `unit ${input.unit} does not belong to ${named ? `tenant ${named.name}` : "a tenant"}`,
  );
}

function tooLarge(tenant: TenantRecord, askedMb: number, roomMb: number, rules: RequestRules): Refused {
  const grantedMb = grantMb(askedMb, rules);
  const asked =
    grantedMb === askedMb ? formatSize(askedMb) : `${formatSize(grantedMb)} (${formatSize(askedMb)} as asked)`;
  const roundingKeys =
    rules.scheduler === "fair" ? "task_minimum_memory and task_increment_memory" : "task_minimum_memory";
  const lowerService = tenant.serviceId === undefined ? "" : ", lower service.memory";
  const cure =
    askedMb <= roomMb
      ? `lower ${roundingKeys} with \`ballast set\``
      : `raise unit.memory${lowerService} in the tenants file, or ask for less`;
  const room = `no unit of ${tenant.name} has more than ${formatSize(roomMb)} for tasks`;
  return new Refused("task_too_large", `a task of ${asked} could never start: ${room}; ${cure}`);
}

/** Normalises the request and queues the task. Gives its id. */
export function submitTask(state: RootState, input: TaskInput): number {
  const tenant = tenantFor(state, input);
  const settings = state.parametersOf(tenant);
  const rules = requestRulesOf(settings);
  const askedMb = input.memoryMb ?? rules.minimumMb;
  const grantedMb = grantMb(askedMb, rules);
  const heapMb = heapMbOf(grantedMb, input.heapPercent ?? settings.heap_percent);
  const beside = input.unit === undefined ? undefined : serviceOf(state, state.units.get(input.unit));
  const [givenNames, ofService] = [taskVariableNamesOf(beside), beside && previewServiceEnv(beside)];
  const env = { ...ofService, ...previewEnv(input.env, givenNames, ofService) };
  const warnings = [...taskWarnings(input, givenNames), heapWarning(input.command, env, grantedMb, heapMb)].filter(
    (text) => text !== undefined,
  );
  if (askedMb > rules.maximumMb) {
    const above = `${formatSize(askedMb)} is above task_maximum_memory, ${formatSize(rules.maximumMb)}`;
    if (settings.task_over_maximum === "refuse")
      throw new Refused("task_too_large", `${above}; ask for less, or raise it`);
    warnings.unshift(`${above}, so the task was lowered to that`);
  }
  const units = input.unit === undefined ? unitsOfTenant(state, tenant.id) : [state.units.get(input.unit)];
  const allowed = units.filter(
    (unit) => !input.fromTenant || isKeptApart(state, tenant, unit, input.unit !== undefined),
  );
  if (units[0] && !allowed[0]) throw new Refused("not_allowed", notApart(tenant, homeOf(state, units[0])));
  const roomMb = Math.max(0, ...allowed.map((unit) => roomForTaskMb(state, unit, input.unit !== undefined)));
  if (grantedMb > roomMb) throw tooLarge(tenant, askedMb, roomMb, rules);
  if (state.queuedTasksOfTenant.count(tenant.id) >= MAX_QUEUED_TASKS_PER_TENANT) {
    throw new Refused(
      "limit_reached",
      `${tenant.name} has ${MAX_QUEUED_TASKS_PER_TENANT} tasks queued, which is the limit`,
    );
  }
  const { command, unit: besideUnit } = input;
  const request = { command, besideUnit, hasInput: input.stdin === true, askedMb, grantedMb, heapMb, warnings };
  const id = state.nextId("task");
  state.tasks.put({
    id,
    tenantId: tenant.id,
    tenant: tenant.name,
    ...request,
    attached: input.attached || undefined,
    fromTenant: input.fromTenant || undefined,
    env: input.env,
    state: "queued",
    submittedAt: state.now,
  });
  const message = `task ${id} of ${tenant.name} was submitted: ${command[0]?.slice(0, PROGRAM_NAME_KEPT)}`;
  state.record({ kind: "submit_task", message, tenant: tenant.name, task: id });
  return id;
}
