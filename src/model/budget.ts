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
