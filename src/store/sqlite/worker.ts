// Owns the file, so that a sync or a checkpoint on a slow disk holds up no heartbeat and no request.
import { parentPort, workerData } from "node:worker_threads";
import { messageOf } from "../../model/errors.js";
import { SqliteFile } from "./file.js";

export interface Order {
  readonly method: keyof SqliteFile;
  readonly input: readonly unknown[];
}

export type Answer = { readonly result: unknown } | { readonly failure: string };

let file: SqliteFile | undefined;

function carryOut({ method, input }: Order): Answer {
  try {
    if (method !== "close") file ??= new SqliteFile(workerData);
    return { result: file && Reflect.apply(file[method], file, input) };
  } catch (error) {
    return { failure: messageOf(error) };
  }
}

parentPort?.on("message", (order: Order) => parentPort?.postMessage(carryOut(order)));
