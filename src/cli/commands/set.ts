import type { Command } from "commander";
import { checkSetting } from "../../model/parameters.js";
import { connect } from "../connect.js";
import { parseAssignment } from "../live/flags.js";
import { conclude } from "../live/outcome.js";
import { JSON_OPTION, newCommand } from "../options.js";
import { table } from "../render/table.js";

export function command(): Command {
  return newCommand(
    "set",
    "Set cluster parameters, all or none, or list them.",
    "ballast set enable_rebalance=false",
    "ballast set",
  )
    .argument("[name=value...]", "the parameters to set")
    .option(...JSON_OPTION)
    .action(async (settings: string[], options) => {
      const values = Object.fromEntries(
        settings.map(parseAssignment).map(([name, text]) => [checkSetting(name, text), text]),
      );
      const client = connect();
      const answer = await (settings.length > 0 ? client.setParameters({ values }) : client.parameters());
      const parameters = answer.parameters.filter(({ name }) => settings.length === 0 || name in values);
      const rows = parameters.map((parameter) => [parameter.name, parameter.value, parameter.default, parameter.about]);
      conclude(options, { ...answer, parameters }, table(["NAME", "VALUE", "DEFAULT", "MEANING"], rows));
    });
}
