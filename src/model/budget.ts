import { z } from "zod";

/** A service's claim on a node's memory, as Warden's `heapsize` keys state it. */
const serviceClaim = z.object({
  name: z.string(),
  percent: z.number().optional(),
  minMb: z.number().optional(),
  maxMb: z.number().optional(),
  /** A node that runs a critical service keeps a margin. */
  critical: z.boolean().optional(),
});
export type ServiceClaim = z.infer<typeof serviceClaim>;

const serviceBudget = serviceClaim.extend({
  memoryMb: z.number(),
  /** The key that decided `memoryMb`; `none` for a service that states no claim. */
  rule: z.enum(["percent", "min", "max", "none"]),
});
export type ServiceBudget = z.infer<typeof serviceBudget>;

/** physical = services + margin + available. `availableMb` is negative when the services do not fit. */
export const budgetSchema = z.object({
  physicalMb: z.number(),
  services: z.array(serviceBudget).readonly(),
  servicesMb: z.number(),
  marginMb: z.number(),
  marginRule: z.enum(["none", "fixed", "quarter"]),
  availableMb: z.number(),
});
export type NodeBudget = z.infer<typeof budgetSchema>;

/** A system service that an agent runs or accounts for. */
export const systemServiceSchema = z.object({
  name: z.string(),
  /** `unmanaged`: budgeted, with no command to run. `waiting`: for a dependency. `alarm`: its restarts are used up. */
  state: z.enum(["unmanaged", "waiting", "starting", "running", "restarting", "alarm", "stopping", "stopped"]),
  detail: z.string().optional(),
  pid: z.number().optional(),
});
export type SystemServiceStatus = z.infer<typeof systemServiceSchema>;

/** How a system service is run. Each command is a line for `sh -c`. */
export interface ServiceCommands {
  /** A `daemon`'s start command returns and leaves it running; a `foreground` one is the service. */
  readonly type: "foreground" | "daemon";
  readonly start: string;
  readonly stop?: string;
  /** Exits 0 while the service is alive. */
  readonly monitor?: string;
  /** Part of the daemon's command line. It finds processes to measure, never to signal. */
  readonly monitorText?: string;
  readonly env: Readonly<Record<string, string>>;
  readonly cwd: string;
}

/** An installed service with its share of the node. */
export interface SystemService {
  readonly name: string;
  readonly memoryMb: number;
  /** Absent: it is budgeted, and something else runs it. */
  readonly commands?: ServiceCommands;
  readonly dependsOn: readonly string[];
  /** Whether a dependency that this node lacks holds it back. */
  readonly dependsLocally: boolean;
  /** Restarts before the alarm. */
  readonly retries: number;
  /** From an alarm to the next round of attempts. */
  readonly retryIntervalMs: number;
}
