import { type BigIntStats, constants } from "node:fs";
import {
  chmod,
  type FileHandle,
  lchown,
  link,
  lstat,
  lutimes,
  mkdir,
  open,
  rmdir,
  symlink,
  unlink,
} from "node:fs/promises";
import { codeOf, OperationError } from "../../../model/errors.js";
import { FILE_FLAGS, inFolder, inParent, placeOf } from "./beneath.js";
import { blocksOf, hashOf, isZeros, limitSyncs, runsOf, withChunk } from "./blocks.js";
import { bytesIn, takeBytes } from "./channel.js";
import { attributesOf, inodeOf, kindOf, lookOf, secondsOf } from "./entries.js";
import { writeExtended } from "./extended.js";
import { MAX_OPEN_FILES } from "./limits.js";
import { Owners } from "./owners.js";
import { makeSpecial } from "./specials.js";
import { walk } from "./walk.js";
import type { Attributes, Listed, Request, RequestOf, ResultOf, Stored } from "./wire.js";

/** Takes hold of a FIFO or a device without opening it. Node has no name for this flag. */
const O_PATH = 0o10000000;
const PAGE_BYTES = 4096;
const LIST_PAGE_BYTES = 64 * 1024;
/** Syncing a large file as it comes keeps each sync, and so the wait in `shut`, short. */
const SYNC_EVERY_BYTES = 64 * 1024 * 1024;

interface OpenFile {
  readonly handle: FileHandle;
  readonly path: string;
  readonly sparse: boolean;
  readonly sizeBytes: number;
  unsyncedBytes: number;
}

/** The copy at the destination, as one connection changes it. */
export class Copy {
  private readonly files = new Map<number, OpenFile>();
  private readonly owners = new Owners();
  private openCount = 0;
  private lastFile = 0;
  private listing: AsyncGenerator<Listed[], void> | undefined;

  constructor(private readonly top: string) {}

  get hasOpenFiles(): boolean {
    return this.openCount > 0;
  }

  pathOf(request: Request): string {
    if ("path" in request) return request.path;
    return ("file" in request && this.files.get(request.file)?.path) || "";
  }

  /** The next page of the folder's entries. After the last page it starts again. */
  async list(): Promise<ResultOf<"list">> {
    this.listing ??= pagesOf(this.top);
    const page = await this.listing.next();
    if (page.done) this.listing = undefined;
    return { entries: page.value ?? [], more: !page.done };
  }

  remove(path: string): Promise<void> {
    return this.changeParent(path, async (place) => ((await lstat(place)).isDirectory() ? rmdir : unlink)(place));
  }

  makeFolder(path: string): Promise<void> {
    return this.changeParent(path, (place) => mkdir(place, 0o700));
  }

  settleFolder({ path, attributes }: RequestOf<"settleFolder">): Promise<Stored> {
    return inFolder(this.top, path, (folder) => this.settle(folder, attributes));
  }

  symlink({ path, target, attributes }: RequestOf<"symlink">): Promise<Stored> {
    return this.changeParent(path, async (place) => {
      await symlink(Buffer.from(target, "latin1"), place);
      return this.settleUnopened(place, attributes);
    });
  }

  special({ path, special, attributes }: RequestOf<"special">): Promise<Stored> {
    return this.changeParent(path, async (place) => {
      await makeSpecial(place, special);
      return this.settleUnopened(place, attributes);
    });
  }

  link({ path, existing }: RequestOf<"link">): Promise<void> {
    return inParent(this.top, existing, (from) => this.changeParent(path, (place) => link(from, place)));
  }

  async open({ path, sparse, sizeBytes }: RequestOf<"open">): Promise<ResultOf<"open">> {
    if (++this.openCount > MAX_OPEN_FILES) throw new OperationError(`more than ${MAX_OPEN_FILES} files are open`);
    const handle = await inParent(this.top, path, openForWriting);
    const file = ++this.lastFile;
    this.files.set(file, { handle, path, sparse, sizeBytes, unsyncedBytes: 0 });
    const stats = await handle.stat();
    if (!stats.isFile()) throw new OperationError("it is not a file");
    // XFS fills in holes when a file grows by writes past its end.
    if (sparse && stats.size < sizeBytes) await handle.truncate(sizeBytes);
    return { file, sizeBytes: stats.size };
  }

  hash({ file, offset, length }: RequestOf<"hash">): Promise<ResultOf<"hash">> {
    return withChunk(this.fileOf(file).handle, offset, length, (data) => ({ hashes: blocksOf(data).map(hashOf) }));
  }

  async write({ file, offset }: RequestOf<"write">, data: Buffer[]): Promise<void> {
    const target = this.fileOf(file);
    const { handle } = target;
    target.unsyncedBytes += bytesIn(data);
    await (target.sparse ? writeAroundHoles(handle, offset, Buffer.concat(data)) : writeAll(handle, offset, data));
    if (target.unsyncedBytes < SYNC_EVERY_BYTES) return;
    target.unsyncedBytes = 0;
    await limitSyncs(() => handle.datasync());
  }

  async close({ file, attributes }: RequestOf<"close">): Promise<Stored> {
    const { handle, sizeBytes } = this.fileOf(file);
    const stored = await this.settle(handle, attributes, sizeBytes);
    await handle.close();
    if (this.files.delete(file)) this.openCount--;
    return stored;
  }

  /** Call once no request is running. */
  async release(): Promise<void> {
    await Promise.allSettled([this.listing?.return(), ...[...this.files.values()].map(({ handle }) => handle.close())]);
  }

  private fileOf(file: number): OpenFile {
    const found = this.files.get(file);
    if (!found) throw new OperationError(`file ${file} is not open`);
    return found;
  }

  /** Sets only what differs, since syncing an untouched file is nearly free. */
  private async settle(handle: FileHandle, attributes: Attributes, sizeBytes?: number): Promise<Stored> {
    let stats = await handle.stat({ bigint: true });
    if (sizeBytes !== undefined && sizeBytes !== Number(stats.size)) {
      await handle.truncate(sizeBytes);
      stats = await handle.stat({ bigint: true });
    }
    const [present, wanted] = [attributesOf(stats), await this.owners.toNumbers(attributes)];
    const changesOwner = wanted.uid >= 0 && (wanted.uid !== present.uid || wanted.gid !== present.gid);
    if (changesOwner) await handle.chown(wanted.uid, wanted.gid);
    // A new owner clears capabilities and the set-user-id bit, and an ACL sets the mode.
    const unlock = (): Promise<void> => handle.chmod(wanted.mode | constants.S_IWUSR);
    const changesExtended = await writeExtended(handle, wanted.extended ?? [], unlock);
    if (changesOwner || changesExtended || present.mode !== wanted.mode) await handle.chmod(wanted.mode);
    if (present.mtimeMicros !== wanted.mtimeMicros) await handle.utimes(new Date(), secondsOf(wanted));
    await limitSyncs(() => handle.sync());
    return storedOf(await handle.stat({ bigint: true }));
  }

  /** For what has just been made, and has no content. The sync of its folder makes it last. */
  private async settleUnopened(place: Buffer, attributes: Attributes): Promise<Stored> {
    const wanted = await this.owners.toNumbers(attributes);
    await lchown(place, wanted.uid, wanted.gid);
    await writeExtended(place, wanted.extended ?? []);
    await chmodUnlessLink(place, wanted.mode);
    await lutimes(place, new Date(), secondsOf(wanted));
    return storedOf(await lstat(place, { bigint: true }));
  }

  /** A read-only parent is unlocked. The sender settles every folder that it changes, which locks it again. */
  private changeParent<T>(path: string, change: (place: Buffer) => Promise<T>): Promise<T> {
    return inParent(this.top, path, (place, parent) =>
      orUnlocked(
        () => change(place),
        () => parent.chmod(0o700),
      ),
    );
  }
}

async function chmodUnlessLink(place: Buffer, mode: number): Promise<void> {
  const handle = await open(place, O_PATH | constants.O_NOFOLLOW);
  try {
    if (!(await handle.stat()).isSymbolicLink()) await chmod(placeOf(handle), mode);
  } finally {
    await handle.close();
  }
}

export async function orUnlocked<T>(attempt: () => Promise<T>, unlock: () => Promise<void>): Promise<T> {
  try {
    return await attempt();
  } catch (error) {
    if (codeOf(error) !== "EACCES") throw error;
    await unlock();
    return attempt();
  }
}

function openForWriting(place: Buffer, parent: FileHandle): Promise<FileHandle> {
  return orUnlocked(
    () => open(place, FILE_FLAGS | constants.O_RDWR | constants.O_CREAT, 0o600),
    async () => {
      const existing = await lstat(place).catch(() => undefined);
      await (existing?.isFile() ? chmod(place, 0o600) : parent.chmod(0o700));
    },
  );
}

/** A write that fills the disk is cut short without an error. The next one fails. */
async function writeAll(handle: FileHandle, offset: number, parts: Buffer[]): Promise<void> {
  for (let at = offset; parts.length > 0; ) {
    const { bytesWritten } = await handle.writev(parts, at);
    takeBytes(parts, bytesWritten);
    at += bytesWritten;
  }
}

/** Leaves out pages of zeros where the file reads as zeros already, so that holes stay holes. */
async function writeAroundHoles(handle: FileHandle, offset: number, data: Buffer): Promise<void> {
  const runs = await withChunk(handle, offset, data.length, (present) =>
    runsOf(data, PAGE_BYTES, (page, index) => {
      const start = index * PAGE_BYTES;
      return !isZeros(page) || !isZeros(present.subarray(start, start + page.length));
    }),
  );
  for (const [start, end] of runs) await writeAll(handle, offset + start, [data.subarray(start, end)]);
}

async function* pagesOf(top: string): AsyncGenerator<Listed[], void> {
  let [page, pageBytes]: [Listed[], number] = [[], 0];
  for await (const batch of walk(top)) {
    for (const { path, stats } of batch) {
      const entry = { path, kind: kindOf(stats), ...storedOf(stats) };
      page.push(entry);
      pageBytes += path.length + entry.inode.length + entry.look.length;
      if (pageBytes < LIST_PAGE_BYTES) continue;
      yield page;
      [page, pageBytes] = [[], 0];
    }
  }
  yield page;
}

function storedOf(stats: BigIntStats): Stored {
  return { inode: inodeOf(stats), look: lookOf(stats) };
}
