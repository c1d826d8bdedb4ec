import type { Command } from "commander";
import { formatElapsed } from "../../model/quantities.js";
import { connect } from "../connect.js";
import { JSON_OPTION, newCommand } from "../options.js";
import { print, printJson } from "../output.js";
import { table } from "../render/table.js";

export function command(): Command {
  return newCommand("roots", "List the root services that are running, and say which leads.", "ballast roots")
    .option(...JSON_OPTION)
    .action(async ({ json }: { json?: boolean }) => {
      const answer = await connect().roots();
      if (json) return printJson(answer);
      const rows = answer.roots.map(({ url, role, sqlAddress = "", version, startedAt }) => [
        url,
        role,
        sqlAddress,
        version,
        formatElapsed(Math.max(0, Date.now() - startedAt)),
      ]);
      print(table(["ROOT", "ROLE", "SQL", "VERSION", ">UP"], rows));
    });
}
