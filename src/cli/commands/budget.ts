import { type Command, Option } from "commander";
import type { BudgetOptions } from "../hadoop/budget.js";
import { HTML_OPTION, memoryOption, servicesOption } from "../hadoop/options.js";
import { JSON_OPTION, newCommand } from "../options.js";

export function command(): Command {
  return newCommand(
    "budget",
    "Show how a node's memory is split among its services, and what is left.",
    "ballast budget",
    "ballast budget --memory 64G --services cldb,mfs,webserver,nfs,zk",
    "ballast budget /opt/mapr --memory 128G",
  )
    .argument("[conf-dir...]", "a MapR root, or folders with warden.conf, conf.d and roles")
    .addOption(memoryOption("the node's RAM (default: this machine's)"))
    .addOption(servicesOption("the installed services, by service or package name (default: what the folders show)"))
    .addOption(new Option("--cgroup <dir>", "count the limits above this, an agent's --cgroup").conflicts("memory"))
    .option(...HTML_OPTION)
    .option(...JSON_OPTION)
    .action(async (folders: string[], options: BudgetOptions) => {
      const { showBudget } = await import("../hadoop/budget.js");
      await showBudget(folders, options);
    });
}
