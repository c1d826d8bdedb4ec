import { setTimeout as sleep } from "node:timers/promises";
import { type Command, Option } from "commander";
import type { Client } from "../../client/client.js";
import { InputError } from "../../model/errors.js";
import { BYTES_PER_MB } from "../../model/quantities.js";
import { Refused } from "../../model/refused.js";
import { didYouMean } from "../../model/text.js";
import { LOG_STREAMS, type LogStream } from "../../model/workload.js";
import { connect } from "../connect.js";
import { targetOf } from "../live/control.js";
import { idOf, oneAddress, sizeOf } from "../live/flags.js";
import { LogReader, type LogSource, writeBytes } from "../live/log-reader.js";
import { conclude } from "../live/outcome.js";
import { patiently } from "../live/watching.js";
import { JSON_OPTION, newCommand } from "../options.js";
import { print, printWarning } from "../output.js";

const FOLLOW_EVERY_MS = 300;

interface Flags {
  readonly task?: number;
  readonly server?: string;
  readonly stream?: LogStream;
  readonly tail?: number;
  readonly follow?: boolean;
  readonly json?: boolean;
}

async function sourcesOf(
  client: Client,
  target: ReturnType<typeof targetOf> | undefined,
  { task, server }: Flags,
): Promise<LogSource[]> {
  if (server !== undefined) return [{ server, service: target && "tenant" in target ? target.tenant : undefined }];
  if (task !== undefined && !target) return [{ task }];
  if (task !== undefined || !target) throw new InputError("name one unit, one tenant, or one task with --task");
  if ("unit" in target) return [target];
  const { tenants, units } = await client.status();
  const names = tenants.map(({ name }) => name);
  if (!names.includes(target.tenant))
    throw new InputError(`there is no tenant ${target.tenant}${didYouMean(target.tenant, names)}`);
  return units.filter(({ tenant }) => tenant === target.tenant).map(({ id }) => ({ unit: id }));
}

async function showLogs(target: ReturnType<typeof targetOf> | undefined, flags: Flags): Promise<void> {
  const client = connect();
  const sources = await sourcesOf(client, target, flags);
  const logs = sources.flatMap((source) =>
    (flags.stream ? [flags.stream] : LOG_STREAMS).map((stream) => {
      return {
        source,
        stream,
        reader: new LogReader(client, source, stream, -(flags.tail ?? 0) * BYTES_PER_MB),
        chunks: [] as Buffer[],
      };
    }),
  );
  /** Why each source that could not be read last time was not. One silent server does not hide the others' logs. */
  const unread = new Map<LogSource, string>();
  const readAll = async (write: (log: (typeof logs)[number], data: Buffer) => unknown): Promise<void> => {
    unread.clear();
    for (const log of logs) {
      if (unread.has(log.source)) continue;
      await log.reader
        .drainTo((data) => write(log, data))
        .catch((error) => {
          if (!(error instanceof Refused && error.code === "server_unreachable")) throw error;
          if (sources.length === 1 && !flags.follow) throw error;
          unread.set(log.source, `${"unit" in log.source ? `unit ${log.source.unit}: ` : ""}${error.message}`);
        });
    }
  };
  if (flags.json) {
    await readAll(({ chunks }, data) => chunks.push(data));
    const read = logs.filter(({ source }) => !unread.has(source));
    const texts = read.map(({ source, stream, chunks }) => ({
      ...source,
      stream,
      text: Buffer.concat(chunks).toString(),
    }));
    return conclude(flags, { logs: texts, problems: [...unread.values()] }, "");
  }
  let shown: LogSource | undefined;
  const showNew = (): Promise<void> =>
    readAll(({ source }, data) => {
      if (sources.length > 1 && source !== shown && "unit" in source) print(`==> unit ${source.unit} <==`);
      shown = source;
      return writeBytes(process.stdout, data);
    });
  await showNew();
  let announced = new Set<string>();
  for (let following = flags.follow; following; ) {
    for (const reason of unread.values()) if (!announced.has(reason)) printWarning(`${reason}; waiting for it`);
    announced = new Set(unread.values());
    await sleep(FOLLOW_EVERY_MS);
    following =
      flags.task === undefined || (await patiently(() => client.task({ id: flags.task ?? 0 }))).state !== "ended";
    await patiently(showNew);
  }
  conclude(flags, { problems: [...unread.values()] }, "");
}

export function command(): Command {
  return newCommand(
    "logs",
    "Show the output of a service or a task.",
    "ballast logs 1001 --follow",
    "ballast logs --task 7",
  )
    .argument("[target]", "a unit's id, or a tenant's name for all of its units", targetOf)
    .option("--task <id>", "a task's output instead", idOf("--task"))
    .addOption(
      new Option("--server <address>", "the target is a system service on this server")
        .argParser(oneAddress)
        .conflicts("task"),
    )
    .addOption(new Option("--stream <name>", "only one of the two streams").choices(LOG_STREAMS))
    .option("--tail <size>", "only the end of each stream, like 1M", sizeOf("--tail"))
    .addOption(new Option("-f, --follow", "keep showing new output").conflicts("json"))
    .option(...JSON_OPTION)
    .action(showLogs);
}
