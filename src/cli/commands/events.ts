import type { Command } from "commander";
import type { Client } from "../../client/client.js";
import { didYouMean } from "../../model/text.js";
import { MAX_WAIT_MS } from "../../protocol/api/paths.js";
import type { RouteRequest } from "../../protocol/api/routes.js";
import { connect } from "../connect.js";
import { idOf, oneAddress } from "../live/flags.js";
import { beforeOption, printNextPage } from "../live/paging.js";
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
    if (typed === undefined || typed.split(",").some((one) => seen.has(one))) continue;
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
    .option("--kind <kind>", "only of this kind, or of these, with commas between")
    .option("--by <token>", "only those that this token caused")
    .addOption(beforeOption().conflicts("follow"))
    .option(
      "--after <id>",
      "show the next ones after this id, in place of the latest",
      wholeNumber("--after", 0, Number.MAX_SAFE_INTEGER),
    )
    .option("--limit <n>", "how many of the latest to show", wholeNumber("--limit", 1, 10_000), 200)
    .option("--brief", "leave out the evidence for kills and refusals")
    .option("-f, --follow", "keep showing new ones; with --json, one to a line")
    .option(...JSON_OPTION)
    .action(async ({ json, follow, brief = false, ...query }: Flags) => {
      const client = connect();
      const page = await client.events(query);
      let { events } = page;
      if (events.length === 0 && (query.kind ?? query.tenant) !== undefined) await warnOfMisspelling(client, query);
      if (!follow) {
        printResult(
          { json },
          page,
          () => events.map((event) => renderEvent(event, brief)).join("\n") || "There are no such events.",
        );
        return printNextPage({ json }, page);
      }
      for (let after = Number(query.after ?? 0); ; ) {
        for (const event of events) print(json ? JSON.stringify(event) : renderEvent(event, brief));
        after = events.at(-1)?.id ?? after;
        ({ events } = await patiently(() => client.events({ ...query, after, waitMs: MAX_WAIT_MS })));
      }
    });
}
