import type { Command } from "commander";
import { controlCommand } from "../live/control.js";

export function command(): Command {
  return controlCommand("start", "Start a service that was stopped.");
}
