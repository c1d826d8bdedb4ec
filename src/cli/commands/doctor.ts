import type { Command } from "commander";
import type { Role } from "../doctor/roots.js";
import { JSON_OPTION, newCommand } from "../options.js";
import { command as agentCommand } from "./agent.js";
import { command as rootCommand } from "./root.js";

const NOT_SETTINGS = ["--dry-run", "--stop-all", "--json"];

/** It takes the daemon's own flags, so that a command line can be checked as it stands. */
function roleCommand(role: Role, summary: string, example: string, daemon?: Command): Command {
  const command = newCommand(role, summary, example);
  for (const option of daemon?.options ?? []) {
    if (!NOT_SETTINGS.includes(option.long ?? "")) command.addOption(option.makeOptionMandatory(false));
  }
  return command
    .option(...JSON_OPTION)
    .action(async (flags) => (await import("../doctor/doctor.js")).runDoctor(role, flags));
}

export function command(): Command {
  const agent = roleCommand(
    "agent",
    "Check it for running workloads.",
    "ballast doctor agent --address 127.0.0.4:2882",
    agentCommand(),
  );
  return newCommand(
    "doctor",
    "Check this machine, and say what to mend. It changes nothing.",
    "ballast doctor",
    "ballast doctor client --json",
  )
    .addCommand(agent, { isDefault: true })
    .addCommand(
      roleCommand(
        "root",
        "Check it for running a root service.",
        "ballast doctor root --data /var/lib/ballast",
        rootCommand(),
      ),
    )
    .addCommand(roleCommand("client", "Check only its way to the root service.", "ballast doctor client"));
}
