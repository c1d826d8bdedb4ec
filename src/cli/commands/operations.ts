import type { Command } from "commander";
import { InputError } from "../../model/errors.js";
import { formatElapsed } from "../../model/quantities.js";
import type { OperationView } from "../../protocol/api/views.js";
import { connect } from "../connect.js";
import { idOf } from "../live/flags.js";
import { conclude } from "../live/outcome.js";
import { beforeOption, printNextPage } from "../live/paging.js";
import { follow } from "../live/watching.js";
import { JSON_OPTION, newCommand, wholeNumber } from "../options.js";
import { printResult } from "../output.js";
import { table } from "../render/table.js";

interface Flags {
  readonly wait?: boolean;
  readonly json?: boolean;
  readonly limit: number;
  readonly before?: number;
}

function renderOperations(operations: readonly OperationView[]): string {
  if (operations.length === 0) return "There are no such operations.";
  const rows = operations.map(({ id, kind, target, state, by, startedAt, endedAt, summary }) => {
    const took = formatElapsed(Math.max(0, (endedAt ?? Date.now()) - startedAt));
    return [id, `${kind} ${target}`, state, by, took, summary];
  });
  return table([">OPERATION", "WHAT", "STATE", "BY", ">TOOK", "DETAIL"], rows);
}

function renderOperation({ id, kind, target, state, waitingFor, apply, result }: OperationView): string {
  const standing = state === "running" ? `is waiting for ${waitingFor}` : state === "done" ? "is done" : "has failed";
  const changes = apply?.changes.map(({ tenant, message }) => `${tenant}: ${message}`) ?? [];
  return [...changes, ...(result ? [result] : []), `Operation ${id} (${kind} ${target}) ${standing}.`].join("\n");
}

async function show(id: number | undefined, { wait, json, ...query }: Flags): Promise<void> {
  if (id === undefined && wait) throw new InputError("--wait takes an operation's id; `ballast operations` lists them");
  const client = connect();
  if (id !== undefined) {
    const operation = await (wait ? follow(client, { operation: id }) : client.operation({ id }));
    const warnings = [...(operation.apply?.warnings ?? []), ...operation.warnings];
    return conclude({ json }, operation, renderOperation(operation), { ...operation, warnings });
  }
  const page = await client.operations(query);
  printResult({ json }, page, ({ operations }) => renderOperations(operations));
  printNextPage({ json }, page);
}

export function command(): Command {
  return newCommand(
    "operations",
    "List the commands that take time, or show or wait for one's outcome.",
    "ballast operations",
    "ballast operations 7 --wait",
  )
    .argument("[id]", "the operation to show; it exits 1 if that has failed", idOf("ID"))
    .option("--wait", "return when it has ended")
    .option("--limit <n>", "how many of the latest to list", wholeNumber("--limit", 1, 10_000), 20)
    .addOption(beforeOption())
    .option(...JSON_OPTION)
    .action(show);
}
