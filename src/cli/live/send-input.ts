import { fstatSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../client/client.js";
import { Refused } from "../../model/refused.js";
import { INPUT_PATIENCE_MS } from "../../model/workload.js";
import { MAX_LOG_CHUNK_BYTES } from "../../protocol/agent/link.js";
import { MAX_WAIT_MS } from "../../protocol/api/paths.js";
import { printWarning } from "../output.js";
import { patiently } from "./watching.js";

const LOOK_EVERY_MS = 200;

/** True when the caller has redirected a file or a pipe, and so probably expects the task to read it. */
export function hasRedirectedInput(): boolean {
  const input = fstatSync(0);
  return input.isFIFO() || (input.isFile() && input.size > 0);
}

/** Sends standard input to the task's server. It gives false if the task's end or Ctrl-C came first. */
export async function sendInput(client: Client, id: number, interrupted: AbortSignal): Promise<boolean> {
  const stateOf = async (waitMs: number): Promise<string> => (await patiently(() => client.task({ id, waitMs }))).state;
  for (let waitMs = 0; (await stateOf(waitMs)) === "queued"; ) waitMs = MAX_WAIT_MS;
  let offset = 0;
  let hasWarned = false;
  const send = async (data: Buffer, last: boolean): Promise<boolean> => {
    try {
      await patiently(() => client.taskInput({ id, offset, base64: data.toString("base64"), last }));
      offset += data.length;
      return true;
    } catch (error) {
      if (interrupted.aborted || (await stateOf(0)) === "ended") return false;
      if (!(error instanceof Refused && error.code === "server_unreachable")) throw error;
      if (!hasWarned) printWarning(`${error.message}; waiting for it`);
      hasWarned = true;
      await sleep(LOOK_EVERY_MS);
      return send(data, last);
    }
  };
  const chunks = process.stdin[Symbol.asyncIterator]();
  let held: Buffer[] = [];
  let sentAt = Date.now();
  // A slow producer must not look like a client that has gone, so something is sent well within the agent's patience.
  for (let next = chunks.next(); ; ) {
    const quiet = new AbortController();
    const result = await Promise.race([next, sleep(LOOK_EVERY_MS, undefined, { signal: quiet.signal })]);
    quiet.abort();
    // Ctrl-C also ends whatever feeds the pipe, and that end must not pass for the end of the input.
    if (interrupted.aborted) return false;
    if (result && !result.done) [held, next] = [[...held, result.value], chunks.next()];
    const due = result?.done || Date.now() - sentAt >= INPUT_PATIENCE_MS / 10;
    if (!due && held.reduce((bytes, chunk) => bytes + chunk.length, 0) < MAX_LOG_CHUNK_BYTES) continue;
    if (!(await send(Buffer.concat(held), result?.done === true))) return false;
    if (result?.done) return true;
    [held, sentAt] = [[], Date.now()];
  }
}
