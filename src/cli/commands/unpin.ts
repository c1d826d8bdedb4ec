import type { Command } from "commander";
import { controlCommand } from "../live/control.js";

export function command(): Command {
  return controlCommand("unpin", "Let plans and the balancer move a unit again.");
}
