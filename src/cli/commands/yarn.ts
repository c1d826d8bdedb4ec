import { type Command, Option } from "commander";
import { parseHadoopVersion } from "../../advisors/hadoop/version.js";
import { InputError } from "../../model/errors.js";
import type { CheckOptions } from "../hadoop/check.js";
import { explainCommand } from "../hadoop/explain-command.js";
import { HTML_OPTION, memoryOption, servicesOption } from "../hadoop/options.js";
import type { SizeOptions } from "../hadoop/size.js";
import { JSON_OPTION, newCommand, parsed, parsedList, wholeNumber } from "../options.js";

function parseTrial(text: string): [key: string, value: string] {
  const [, key, value] = /^\s*([^=\s]+)\s*=(.*)$/s.exec(text) ?? [];
  if (key === undefined || value === undefined) throw new InputError(`"${text}" is not KEY=VALUE`);
  return [key, value.trim().replace(/^"(.*)"$/s, "$1")];
}

function checkCommand(): Command {
  return newCommand(
    "check",
    "Show what each kind of container is granted, what will fail, and what to change.",
    "ballast yarn check /etc/hadoop/conf /etc/spark/conf --memory 64G",
    "ballast yarn check /etc/hadoop/conf --set mapreduce.map.memory.mb=2048",
    "ballast yarn check /etc/hadoop/conf submit.sh --nodes 6",
  )
    .argument(
      "<conf-dir...>",
      "a MapR root, a Hadoop home, configuration folders, or files: EMR classifications, an Ambari blueprint, hadoop.env, a spark-submit script",
    )
    .addOption(memoryOption("a node's RAM; without it, the checks that need it are left out"))
    .option(
      "--hadoop <version>",
      "whose defaults apply: 2.7, 3.3.6, mapr (default: a stated guess)",
      parsed("--hadoop", parseHadoopVersion),
    )
    .addOption(servicesOption("on MapR, the installed services (default: what the folders show)"))
    .option(
      "--nodes <count>",
      "how many NodeManagers there are (default: the workers file)",
      wholeNumber("--nodes", 1, 100_000),
    )
    .option(
      "--set <key=value>",
      "try a change; an empty value removes the key (may be repeated)",
      parsedList("--set", parseTrial),
    )
    .option(...HTML_OPTION)
    .option(...JSON_OPTION)
    .action(async (folders: string[], options: CheckOptions) =>
      (await import("../hadoop/check.js")).showCheck(folders, options),
    );
}

function sizeCommand(): Command {
  return newCommand(
    "size",
    "Propose YARN, MapReduce and Spark settings for a node.",
    "ballast yarn size --memory 64G --cpu 16 --services datanode,hbregion --out proposal",
  )
    .addOption(memoryOption("the node's RAM").makeOptionMandatory())
    .requiredOption("--cpu <cores>", "the node's cores", wholeNumber("--cpu", 1, 10_000))
    .addOption(servicesOption("what runs beside the NodeManager, such as datanode, hbregion or mfs"))
    .addOption(
      new Option("--scheduler <name>", "default: fair on MapR, otherwise capacity").choices(["capacity", "fair"]),
    )
    .option(
      "--out <dir>",
      "write yarn-site.xml, mapred-site.xml and spark-defaults.conf there, instead of printing one document",
    )
    .option(...JSON_OPTION)
    .action(async (options: SizeOptions) => (await import("../hadoop/size.js")).showSize(options));
}

export function command(): Command {
  return newCommand(
    "yarn",
    "Explain a Hadoop or MapR node's YARN memory.",
    "ballast yarn check /etc/hadoop/conf --memory 64G",
  )
    .addCommand(checkCommand())
    .addCommand(explainCommand())
    .addCommand(sizeCommand());
}
