import type { Command } from "commander";
import { controlCommand } from "../live/control.js";

export function command(): Command {
  return controlCommand("pin", "Keep plans and the balancer from moving a unit, or a tenant's units.");
}
