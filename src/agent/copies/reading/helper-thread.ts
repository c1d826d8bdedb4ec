import { tagsOfFile } from "../files/tags.js";
import { serveThread } from "../transfer/threads.js";
import type { Tagging } from "../transfer/wire.js";
import { extentsOf } from "./extents.js";

/** As text, because a buffer would take the whole of its pool along. */
function tag(file: number, offset: number, length: number, tagging: Tagging): { tags: string; tookMs: number } {
  const began = performance.now();
  return { tags: tagsOfFile(file, offset, length, tagging).toString("latin1"), tookMs: performance.now() - began };
}

export interface HelperThread {
  tag: typeof tag;
  extentsOf: typeof extentsOf;
}

serveThread({ tag, extentsOf });
