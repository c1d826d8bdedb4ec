import { workerData } from "node:worker_threads";
import pLimit from "p-limit";
import { codeOf } from "../../../model/errors.js";
import { showPath } from "../files/beneath.js";
import { causeOf } from "../files/failures.js";
import { serveThread } from "../transfer/threads.js";
import type { Request } from "../transfer/wire.js";
import { Copy } from "./copy.js";
import { countEntries, Listing } from "./listing.js";

type FileRequest = Exclude<Request, { type: "begin" | "seal" }>;

interface Outcome {
  readonly result?: unknown;
  readonly failure?: { readonly message: string; readonly isDiskFull: boolean } | undefined;
}

const top: string = workerData;
const [copy, listing, inTurn] = [new Copy(top), new Listing(top), pLimit(1)];
let failure: Outcome["failure"];

function resultOf(request: FileRequest, data: Uint8Array): unknown {
  if (request.type === "count") return { entries: countEntries(top) };
  if (request.type === "list") return listing.nextPage(request.tagging);
  if (request.type === "tag") return listing.tag(request);
  return request.type === "sync" ? copy.sync() : copy.change(request, data);
}

/** After the first that fails, it carries out no other. */
function carryOut(request: FileRequest, data: Uint8Array): Promise<Outcome> {
  return inTurn(async () => {
    try {
      return failure ? { failure } : { result: await resultOf(request, data) };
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
}

serveThread({ carryOut });
