import { Refused } from "../../model/refused.js";
import type { Client } from "../../protocol/client.js";
import type { TaskView } from "../../protocol/views.js";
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
          process.exit(130);
        });
    });
  }
  return interruption.signal;
}

/** Streams a task's output until it ends, and gives its record. */
export async function followTask(client: Client, submitted: TaskView, stdout: NodeJS.WriteStream): Promise<TaskView> {
  const { id } = submitted;
  const streams = [
    { reader: new LogReader(client, { task: id }, "stdout"), to: stdout },
    { reader: new LogReader(client, { task: id }, "stderr"), to: process.stderr },
  ];
  const copyOutput = async (ended: boolean): Promise<boolean> => {
    const copies = streams.map(({ reader, to }) =>
      patiently(() => reader.drainTo((data) => writeBytes(to, data))).catch((error) => {
        if (!(error instanceof Refused && error.code === "server_unreachable")) throw error;
        if (ended && to === stdout) printWarning(`some output may be missing: ${error.message}`);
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
    task = await patiently(() => client.task({ id, waitMs }));
    const wrote = task.state !== "queued" && (await copyOutput(task.state === "ended"));
    if (task.state === "ended") return task;
    waitMs = wrote ? BUSY_WAIT_MS : Math.min(QUIET_WAIT_MS, waitMs * 2);
  }
}
