/** A service's claim on a node's memory, as Warden's `heapsize` keys state it. */
export interface ServiceClaim {
  readonly name: string;
  readonly percent?: number;
  readonly minMb?: number;
  readonly maxMb?: number;
  /** A node that runs a critical service keeps a margin. */
  readonly critical?: boolean;
}

export interface ServiceBudget extends ServiceClaim {
  readonly memoryMb: number;
  /** The key that decided `memoryMb`; `none` for a service that states no claim. */
  readonly rule: "percent" | "min" | "max" | "none";
}

/** physical = services + margin + available. `availableMb` is negative when the services do not fit. */
export interface NodeBudget {
  readonly physicalMb: number;
  readonly services: readonly ServiceBudget[];
  readonly servicesMb: number;
  readonly marginMb: number;
  readonly marginRule: "none" | "fixed" | "quarter";
  readonly availableMb: number;
}

/** A system service that an agent runs or accounts for. */
export interface SystemServiceStatus {
  readonly name: string;
  /** `unmanaged`: budgeted, with no command to run. `waiting`: for a dependency. `alarm`: its restarts are used up. */
  readonly state: "unmanaged" | "waiting" | "starting" | "running" | "restarting" | "alarm" | "stopping" | "stopped";
  readonly detail?: string;
  readonly pid?: number;
}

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
