import type { Command } from "commander";
import { didYouMean } from "../../model/text.js";
import type { Client } from "../../protocol/client.js";
import { MAX_WAIT_MS } from "../../protocol/paths.js";
import type { RouteRequest } from "../../protocol/routes.js";
import { connect } from "../connect.js";
import { idOf, oneAddress } from "../live/flags.js";
import { patiently } from "../live/watching.js";
import { JSON_OPTION, newCommand, wholeNumber } from "../options.js";
import { print, printResult, printWarning } from "../output.js";
import { renderEvent } from "../render/events.js";

type Flags = RouteRequest<"events"> & { json?: boolean; follow?: boolean; brief?: boolean };

/** An empty answer to a mistyped filter would read as "nothing happened". */
async function warnOfMisspelling(client: Client, query: RouteRequest<"events">): Promise<void> {
  const { events } = await client.events({ limit: 10_000 });
  for (const field of ["kind", "tenant"] as const) {
    const [typed, seen] = [query[field], new Set(events.flatMap((event) => event[field] ?? []))];
    if (typed === undefined || seen.has(typed)) continue;
    const hint = field === "kind" ? `; those so far are ${[...seen].sort().join(", ")}` : didYouMean(typed, seen);
    printWarning(`no recent event has the ${field} ${typed}${hint}`);
  }
}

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
      if (events.length === 0 && (query.kind ?? query.tenant) !== undefined) await warnOfMisspelling(client, query);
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
