import { tagsOfFile } from "../files/tags.js";
import { serveThread } from "../transfer/threads.js";
import { extentsOf } from "./extents.js";

export interface Timed<Result> {
  readonly result: Result;
  readonly tookMs: number;
}

function timed<Given extends unknown[], Result>(work: (...given: Given) => Result): (...given: Given) => Timed<Result> {
  return (...given) => {
    const began = performance.now();
    return { result: work(...given), tookMs: performance.now() - began };
  };
}

const own = {
  // As text, because a buffer would take the whole of its pool along.
  tag: timed((...given: Parameters<typeof tagsOfFile>) => tagsOfFile(...given).toString("latin1")),
  extentsOf: timed(extentsOf),
};
export type HelperThread = typeof own;

serveThread(own);
