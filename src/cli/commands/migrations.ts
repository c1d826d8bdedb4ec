import type { Command } from "commander";
import { connect } from "../connect.js";
import { idOf } from "../live/flags.js";
import { beforeOption, printNextPage } from "../live/paging.js";
import { JSON_OPTION, newCommand, wholeNumber } from "../options.js";
import { printResult } from "../output.js";
import { renderMigration, renderMigrations } from "../render/moves.js";

export function command(): Command {
  return newCommand(
    "migrations",
    "List moves, or show one move's phases and times.",
    "ballast migrations",
    "ballast migrations 3",
  )
    .argument("[id]", "the move to show", idOf("ID"))
    .option("--limit <n>", "how many of the latest to list", wholeNumber("--limit", 1, 10_000), 20)
    .addOption(beforeOption())
    .option(...JSON_OPTION)
    .action(async (id: number | undefined, { json, ...query }: { json?: boolean; limit: number; before?: number }) => {
      const client = connect();
      if (id !== undefined) return printResult({ json }, await client.migration({ id }), renderMigration);
      const result = await client.migrations(query);
      printResult({ json }, result, ({ migrations }) =>
        migrations.length > 0
          ? renderMigrations(migrations)
          : query.before
            ? "There are no such moves."
            : "No unit has moved yet.",
      );
      printNextPage({ json }, result);
    });
}
