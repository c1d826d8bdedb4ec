import { z } from "zod";
import { budgetNode } from "../memory/budget.js";
import { heapMbOf } from "../memory/heap.js";
import { grantMb } from "../memory/normalise.js";
import type { NodeBudget, ServiceClaim } from "../model/budget.js";
import { InputError } from "../model/errors.js";
import { PARAMETERS, type Parameter } from "../model/parameters.js";
import { parsePositiveSizeMb, parseSizeMb } from "../model/quantities.js";
import { didYouMean } from "../model/text.js";
import { parseData } from "../protocol/files/document.js";
import { parsedWith, typedMapping } from "../protocol/files/file-schema.js";
import { KNOWN_SPELLINGS, knownService, serviceName } from "../warden/catalogue.js";
import { parsePercent } from "../warden/values.js";

/** A service's claim. For one of Warden's own services, what is left out has Warden's default. */
export interface Service {
  readonly name: string;
  readonly percent?: number;
  readonly min?: string;
  readonly max?: string;
  /** A node that runs a critical service keeps a margin. */
  readonly critical?: boolean;
}

export interface BudgetInput {
  /** The node's RAM, like `64G`. */
  readonly memory: string;
  /** The installed services. `os` and `warden` always count. */
  readonly services?: readonly (string | Service)[];
}

const size = parsedWith(parseSizeMb);
const serviceSchema = typedMapping({
  name: z.string(),
  percent: parsedWith(parsePercent).optional(),
  min: size.optional(),
  max: size.optional(),
  critical: z.boolean().optional(),
});
const budgetSchema = typedMapping({
  memory: parsedWith(parsePositiveSizeMb),
  services: z.array(z.preprocess((name) => (typeof name === "string" ? { name } : name), serviceSchema)).default([]),
});

function claimOf({ name: spelling, ...stated }: z.output<typeof serviceSchema>): ServiceClaim {
  const name = serviceName(spelling);
  const known = knownService(name);
  const usual = known?.defaults ?? known?.shipped ?? {};
  const { percent = usual.percent, min: minMb = usual.minMb, max: maxMb = usual.maxMb } = stated;
  if (percent === undefined && minMb === undefined) {
    const hint = known ? "" : didYouMean(name, KNOWN_SPELLINGS);
    throw new InputError(`node.services: ${name} has no default, so give it a percent or a min${hint}`);
  }
  return { name, percent, minMb, maxMb, critical: stated.critical ?? usual.critical };
}

/** Splits a node's RAM as Warden does. `availableMb` is negative when the services do not fit. */
export function budget(node: BudgetInput): NodeBudget {
  const { memory, services } = parseData("node", node, budgetSchema);
  const claims = services.map(claimOf);
  const names = new Set(claims.map(({ name }) => name));
  const twice = claims.find(({ name }) => !names.delete(name));
  if (twice) throw new InputError(`node.services: ${twice.name} is named twice`);
  const implied = ["os", "warden"].filter((name) => !claims.some((claim) => claim.name === name));
  return budgetNode(memory, [...claims, ...implied.map((name) => claimOf({ name }))]);
}

/** The defaults are those of a cluster's task parameters. */
export interface GrantRules {
  readonly scheduler?: "fair" | "capacity";
  readonly minimum?: string;
  readonly increment?: string;
  readonly maximum?: string;
  readonly heapPercent?: number;
}

export interface Grant {
  readonly askedMb: number;
  /** Under `askedMb` only if that is above the maximum, which real YARN refuses. */
  readonly grantedMb: number;
  readonly heapMb: number;
}

function setting<Value>(parameter: Parameter<Value>): z.ZodType<Value> {
  return parsedWith(parameter.parse).prefault(parameter.default);
}

const rulesSchema = typedMapping({
  scheduler: setting(PARAMETERS.task_scheduler),
  minimum: setting(PARAMETERS.task_minimum_memory),
  increment: setting(PARAMETERS.task_increment_memory),
  maximum: setting(PARAMETERS.task_maximum_memory),
  heapPercent: setting(PARAMETERS.heap_percent),
}).refine(({ minimum, maximum }) => minimum <= maximum, { path: ["minimum"], error: "is above the maximum" });

/** Raises a request to the minimum, rounds it up to the step and caps it at the maximum, as YARN does. */
export function normalise(memory: string, rules: GrantRules = {}): Grant {
  const askedMb = parseData("memory", memory, size);
  const { scheduler, minimum, increment, maximum, heapPercent } = parseData("rules", rules, rulesSchema);
  const grantedMb = grantMb(askedMb, { scheduler, minimumMb: minimum, incrementMb: increment, maximumMb: maximum });
  return { askedMb, grantedMb, heapMb: heapMbOf(grantedMb, heapPercent) };
}
