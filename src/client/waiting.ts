// Waiting for an operation, across restarts of the root service and changes of leader.
import { InputError, OperationError } from "../model/errors.js";
import { Refused } from "../model/refused.js";
import { MAX_WAIT_MS } from "../protocol/api/paths.js";
import type { OperationView } from "../protocol/api/views.js";
import { beforeRetry, type Client } from "./calls.js";
import { Unreachable } from "./errors.js";

const ROOT_PATIENCE_MS = 120_000;

/** Sits out a root service that is away, and tells `onAbsence` once. */
export async function patiently<Result>(
  ask: () => Promise<Result>,
  onAbsence?: (cause: string) => void,
): Promise<Result> {
  let deadline: number | undefined;
  for (; ; await beforeRetry()) {
    try {
      return await ask();
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
      if (deadline === undefined) onAbsence?.(error.message);
      deadline ??= Date.now() + ROOT_PATIENCE_MS;
      if (Date.now() > deadline)
        throw new Unreachable(`${error.message}; what it has accepted stands, and the outcome is not known`);
    }
  }
}

export interface Waiting {
  readonly signal?: AbortSignal | undefined;
  readonly lookEveryMs?: number;
  /** Sees it at each look while it runs, and may end the waiting. */
  isEnough?(operation: OperationView): boolean;
  onAbsence?(cause: string): void;
}

/** Gives the operation that a command's answer names, once it has ended. One that has failed is no error. */
export async function waitFor(
  client: Client,
  { operation: id }: { readonly operation?: number | undefined },
  { signal, lookEveryMs = MAX_WAIT_MS, isEnough, onAbsence }: Waiting = {},
): Promise<OperationView> {
  if (id === undefined)
    throw new InputError(
      "the answer names no operation: its command left nothing to wait for, or is an apply without untilReady",
    );
  for (let waitMs = 0; ; waitMs = lookEveryMs) {
    const operation = await patiently(() => client.operation({ id, waitMs }, signal), onAbsence).catch((error) => {
      if (waitMs === 0 || !(error instanceof Refused)) throw error;
      throw new OperationError(`operation ${id} is no longer on record, so its outcome is not known`);
    });
    if (operation.state !== "running" || isEnough?.(operation)) return operation;
  }
}
