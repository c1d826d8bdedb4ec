import { workerData } from "node:worker_threads";
import { retargeting } from "../files/former-paths.js";
import { serveThread } from "../transfer/threads.js";
import { Clones } from "./clones.js";
import { Helpers } from "./helpers.js";
import { type Link, Outbox } from "./outbox.js";
import { type RoundOutcome, Source } from "./source.js";

export interface ReadingSetUp {
  readonly folder: string;
  /** Links into any of these are to lead into `copyFolder`. */
  readonly paths: readonly string[];
  readonly copyFolder: string;
  readonly mayClone: boolean;
}

export interface ReadingThread {
  round(isLast: boolean): Promise<RoundOutcome>;
}

const { folder, paths, copyFolder, mayClone }: ReadingSetUp = workerData;
const [retarget, helpers] = [await retargeting(paths, copyFolder), new Helpers()];
const own: ReadingThread = { round: (isLast) => source.round(isLast) };
const link: Link = serveThread<Link>(own, () => helpers.end());
const clones = mayClone ? new Clones(folder, helpers, () => void link.diskIsLow()) : undefined;
const source = new Source({ folder, retarget, outbox: new Outbox(link), helpers, clones });
