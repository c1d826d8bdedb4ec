import { workerData } from "node:worker_threads";
import pLimit from "p-limit";
import { codeOf } from "../../../model/errors.js";
import { showPath } from "../files/beneath.js";
import { causeOf } from "../files/failures.js";
import { requireSpareRoom } from "../files/room.js";
import { serveThread } from "../transfer/threads.js";
import type { Request } from "../transfer/wire.js";
import { Copy } from "./copy.js";
import { countEntries, Listing } from "./listing.js";
import { Draft, replay } from "./redo.js";

type FileRequest = Exclude<Request, { type: "begin" | "seal" }>;

interface Outcome {
  readonly result?: unknown;
  readonly failure?: { readonly message: string; readonly isDiskFull: boolean } | undefined;
}

export interface WritingSetUp {
  readonly top: string;
  /** It fails while the disk still has room for its services. */
  readonly leavesRoom: boolean;
}

const { top, leavesRoom }: WritingSetUp = workerData;
const [copy, listing, inTurn] = [new Copy(top), new Listing(top), pLimit(1)];
let failure: Outcome["failure"];
let knownDraft: Draft | undefined;

function resultOf(request: FileRequest, data: Uint8Array, draft: Draft | undefined): unknown {
  if (request.type === "count") return { entries: draft?.isEmpty === false ? undefined : countEntries(top) };
  if (request.type === "tag") return listing.tag(request);
  if (request.type === "clone") return copy.clone(request);
  if (request.type === "sync") return (draft ?? copy).sync();
  if (request.type === "list") {
    draft?.drop();
    return listing.nextPage(request.tagging);
  }
  // All that is in a draft may take its room a second time.
  if (leavesRoom && data.length > 0)
    requireSpareRoom(top, data.length + (draft?.isEmpty === false ? draft.sizeBytes : 0));
  return draft ? draft.append(request, data) : copy.change(request, data);
}

/** After the first that fails, it carries out no other. With a draft, it leaves the folder as it is. */
function carryOut(request: FileRequest, data: Uint8Array, draftPath?: string): Promise<Outcome> {
  if (draftPath !== undefined) knownDraft ??= new Draft(draftPath);
  return inTurn(async () => {
    try {
      return failure ? { failure } : { result: await resultOf(request, data, knownDraft) };
    } catch (error) {
      const path = "path" in request ? request.path : copy.pathInHand;
      failure = {
        message: `cannot store ${showPath(path)}: ${causeOf(error)}`,
        isDiskFull: codeOf(error) === "ENOSPC",
      };
      return { failure };
    }
  });
}

export interface WritingThread {
  carryOut: typeof carryOut;
  replay(path: string): Promise<void>;
}

const own: WritingThread = { carryOut, replay: (path) => replay(path, top, () => starter.isUrgent()) };
const starter = serveThread<{ isUrgent(): boolean }>(own);
