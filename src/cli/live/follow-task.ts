import type { Client } from "../../client/client.js";
import { codeOf, OperationError } from "../../model/errors.js";
import { Refused } from "../../model/refused.js";
import { INTERRUPTED } from "../../model/workload.js";
import type { TaskView } from "../../protocol/api/views.js";
import { printProgress, printWarning } from "../output.js";
import { LogReader, writeBytes } from "./log-reader.js";
import { patiently } from "./watching.js";

const BUSY_WAIT_MS = 30;
const QUIET_WAIT_MS = 400;

/** The first Ctrl-C is passed on as it came, and a second one kills. The signal that it gives aborts on the first. */
export function forwardSignals(client: Client, submitted: Promise<TaskView>): AbortSignal {
  const interruption = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(name, () => {
      const signal = interruption.signal.aborted ? "SIGKILL" : name;
      interruption.abort();
      submitted
        .then(({ id }) => client.killTask({ id, signal }))
        .catch((error) => {
          printWarning(`the task was not told to stop: ${error.message}`);
          process.exit(INTERRUPTED);
        });
    });
  }
  return interruption.signal;
}

/** Streams a task's output until it ends, and gives its record, and whether any output is missing. */
export async function followTask(
  client: Client,
  submitted: TaskView,
  stdout: NodeJS.WriteStream,
  interrupted: AbortSignal,
): Promise<{ task: TaskView; incomplete: boolean }> {
  const { id } = submitted;
  let unread = false;
  // As in a shell's pipeline, a task whose reader has gone gets SIGPIPE.
  const readerGone = new AbortController();
  stdout.removeAllListeners("error").on("error", (error) => {
    if (readerGone.signal.aborted) return;
    readerGone.abort();
    unread = codeOf(error) !== "EPIPE";
    if (unread) printWarning(`cannot write the task's output: ${error.message}`);
    client.killTask({ id, signal: "SIGPIPE" }).catch(() => printWarning(`task ${id} may still be running`));
  });
  const streams = [
    { reader: new LogReader(client, { task: id }, "stdout", 0, true), to: stdout },
    { reader: new LogReader(client, { task: id }, "stderr", 0, true), to: process.stderr },
  ];
  const copyOutput = async (ended: boolean): Promise<boolean> => {
    const copies = streams.map(({ reader, to }) =>
      patiently(() =>
        reader.drainTo((data) => writeBytes(to, data), to === stdout ? readerGone.signal : undefined),
      ).catch((error) => {
        if (!(error instanceof Refused && error.code === "server_unreachable")) throw error;
        unread ||= ended;
        return false;
      }),
    );
    return (await Promise.all(copies)).includes(true);
  };
  let task = submitted;
  let waitingFor: string | undefined;
  let waitMs = BUSY_WAIT_MS;
  for (;;) {
    if (task.waitingFor !== undefined && task.waitingFor !== waitingFor)
      printProgress(`task ${id} is waiting: ${task.waitingFor}`);
    waitingFor = task.waitingFor;
    const wasSilent = task.silentSince !== undefined;
    task = await patiently(() => client.task({ id, waitMs }));
    if (task.state === "running" && task.silentSince !== undefined) {
      const unknown = `task ${id} may still be running: ${task.server} is silent`;
      if (interrupted.aborted || readerGone.signal.aborted)
        throw new OperationError(`${unknown}, and stops it when its agent returns`);
      if (!wasSilent) printWarning(`${unknown}; waiting for it`);
      waitMs = QUIET_WAIT_MS;
      continue;
    }
    const wrote = task.state !== "queued" && (await copyOutput(task.state === "ended"));
    if (task.state === "ended")
      return { task, incomplete: unread || streams.some(({ reader }) => reader.missedBytes > 0) };
    waitMs = wrote ? BUSY_WAIT_MS : Math.min(QUIET_WAIT_MS, waitMs * 2);
  }
}
