// Work that grows with the cluster is done a little at a time, so that heartbeats and small calls get between.
import { Readable } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import { chunk } from "remeda";
import { Unreachable } from "../client/client.js";
import type { Steps } from "../model/steps.js";
import type { RootState } from "./core/state/state.js";

/** A call that waits for a save to etcd takes about ten turns of the event loop, and a slice runs in each. */
const SLICE_MS = 0.5;
/** A list of up to this many items is never split. */
const ITEMS_PER_STEP = 250;
const ITEMS_PER_SHORT_STEP = 25;

let lastTurn: Promise<unknown> = Promise.resolve();

/** All sliced work shares one turn of the event loop, so ten readers delay a small call no more than one does. */
function giveWay(): Promise<unknown> {
  lastTurn = lastTurn.then(() => nextTurn());
  return lastTurn;
}

let endOfTurn: Promise<void> | undefined;

/**
 * Requests that wait for this go on side by side, one `await` at a time. Each stage's code and tables then stay in the
 * processor's cache from one to the next, which saves a quarter of the work in a burst.
 */
export function withOthersOfThisTurn(): Promise<void> {
  endOfTurn ??= nextTurn().then(() => {
    endOfTurn = undefined;
  });
  return endOfTurn;
}

export function* visitInSteps<Item>(items: readonly Item[], visit: (item: Item) => void): Steps<void> {
  const perStep = items.length > ITEMS_PER_STEP ? ITEMS_PER_SHORT_STEP : ITEMS_PER_STEP;
  for (let first = 0; first < items.length; first += perStep) {
    if (first > 0) yield;
    items.slice(first, first + perStep).forEach(visit);
  }
}

export async function inSlices<Result>(steps: Steps<Result>): Promise<Result> {
  for (let until = performance.now() + SLICE_MS; ; ) {
    const step = steps.next();
    if (step.done) return step.value;
    if (performance.now() < until) continue;
    await giveWay();
    until = performance.now() + SLICE_MS;
  }
}

interface StateReader {
  peek<Result>(view: (state: RootState) => Result): Result;
  read<Result>(view: (state: RootState) => Result): Promise<Result>;
}

/** Like `read`, but commands may run at each `yield`: a record that was there before one may be gone after it. */
export async function readInSlices<Result>(
  service: StateReader,
  view: (state: RootState) => Steps<Result>,
): Promise<Result> {
  const seen = service.peek((state) => state);
  const result = await inSlices(view(seen));
  if (await service.read((state) => state === seen)) return result;
  throw new Unreachable("the root service could not save an earlier change");
}

function isLongList(value: unknown): value is unknown[] {
  return Array.isArray(value) && value.length > ITEMS_PER_STEP;
}

async function* jsonPieces(answer: object): AsyncGenerator<string> {
  let separator = "{";
  for (const [key, value] of Object.entries(answer)) {
    if (value === undefined) continue;
    yield `${separator}${JSON.stringify(key)}:`;
    separator = ",";
    if (!isLongList(value)) {
      yield JSON.stringify(value);
      continue;
    }
    for (const [position, items] of chunk(value, ITEMS_PER_STEP).entries()) {
      await giveWay();
      yield (position === 0 ? "[" : ",") + JSON.stringify(items).slice(1, -1);
    }
    yield "]";
  }
  yield "}";
}

/** The answer's JSON as a stream, if it has a list that is too long to write in one go. */
export function jsonStreamOf(answer: object): Readable | undefined {
  return Object.values(answer).some(isLongList) ? Readable.from(jsonPieces(answer), { objectMode: false }) : undefined;
}
