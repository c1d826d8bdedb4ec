import type { Command } from "commander";
import { controlCommand } from "../live/control.js";

export function command(): Command {
  return controlCommand("stop", "Stop a tenant's or a unit's service. It keeps its data and its room.");
}
