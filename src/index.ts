// The library. What is exported here is kept for ever, and test/surface/surface.txt holds it to that.

export { Unreachable } from "./client/client.js";
export { type Client, type ClientOptions, createClient } from "./library/client.js";
export { type Cluster, parseCluster } from "./library/cluster.js";
export { type BudgetInput, budget, type Grant, type GrantRules, normalise, type Service } from "./library/memory.js";
export { type NewUnit, type Placement, place } from "./library/place.js";
export {
  type MovesOptions,
  planBalance,
  planDrain,
  planFailover,
  planRoom,
  type SearchOptions,
} from "./library/plans.js";
export type { NodeBudget } from "./model/budget.js";
export { InputError, OperationError } from "./model/errors.js";
export type { Move } from "./model/plan.js";
export type { FailoverReport, PlanReport } from "./model/plan-report.js";
export type { Refusal } from "./model/refusal.js";
export { type RefusalCode, Refused } from "./model/refused.js";
