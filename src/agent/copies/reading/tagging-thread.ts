import { tagsOfFile } from "../files/tags.js";
import { serveThread } from "../transfer/threads.js";
import type { Tagging } from "../transfer/wire.js";

/** As text, because a buffer would take the whole of its pool along. */
function tag(file: number, offset: number, length: number, tagging: Tagging): string {
  return tagsOfFile(file, offset, length, tagging).toString("latin1");
}

export interface TaggingThread {
  tag: typeof tag;
}

serveThread({ tag });
