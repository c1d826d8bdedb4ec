import type { Command } from "commander";
import { controlCommand } from "../live/control.js";

export function command(): Command {
  return controlCommand("restart", "Restart a unit's service, or a tenant's one unit at a time.");
}
