import type { Command } from "commander";
import { MAX_WAIT_MS } from "../../protocol/paths.js";
import type { RouteRequest } from "../../protocol/routes.js";
import { connect } from "../connect.js";
import { idOf, oneAddress } from "../live/flags.js";
import { patiently } from "../live/watching.js";
import { JSON_OPTION, newCommand, wholeNumber } from "../options.js";
import { print, printResult } from "../output.js";
import { renderEvent } from "../render/events.js";

type Flags = RouteRequest<"events"> & { json?: boolean; follow?: boolean; brief?: boolean };

export function command(): Command {
  return newCommand(
    "events",
    "Show what happened, and why: moves, kills, refusals.",
    "ballast events --tenant acme",
    "ballast events --kind memory_kill",
  )
    .option("--tenant <name>", "only this tenant's")
    .option("--unit <id>", "only this unit's", idOf("--unit"))
    .option("--task <id>", "only this task's", idOf("--task"))
    .option("--server <address>", "only this server's", oneAddress)
    .option("--kind <kind>", "only of this kind")
    .option("--limit <n>", "how many of the latest to show", wholeNumber("--limit", 1, 10_000), 200)
    .option("--brief", "leave out the evidence for kills and refusals")
    .option("-f, --follow", "keep showing new ones; with --json, one to a line")
    .option(...JSON_OPTION)
    .action(async ({ json, follow, brief = false, ...query }: Flags) => {
      const client = connect();
      let { events } = await client.events(query);
      if (!follow)
        return printResult(
          { json },
          { events },
          () => events.map((event) => renderEvent(event, brief)).join("\n") || "There are no such events.",
        );
      for (let after = 0; ; ) {
        for (const event of events) print(json ? JSON.stringify(event) : renderEvent(event, brief));
        after = events.at(-1)?.id ?? after;
        ({ events } = await patiently(() => client.events({ ...query, after, waitMs: MAX_WAIT_MS })));
      }
    });
}
