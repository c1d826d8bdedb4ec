// The copy at the destination, as one connection changes it. A failure ends the thread, which closes what is open.

import * as fs from "node:fs";
import { OperationError } from "../../../model/errors.js";
import { Beneath, FILE_FLAGS, lastNameOf, openFolder, orUnlocked, parentOf, placeOf } from "../files/beneath.js";
import { cloneRuns } from "../files/clone.js";
import { writeExtended } from "../files/extended.js";
import { Owners } from "../files/owners.js";
import { makeSpecial } from "../files/specials.js";
import { secondsOf, statOf } from "../files/stat.js";
import { syncFileSystemOf, writeBack } from "../files/system-calls.js";
import { addRun, isZeros, type Run, readInto } from "../files/tags.js";
import { MAX_OPEN_FILES } from "../transfer/limits.js";
import type { Attributes, RequestOf, Step, StepOf } from "../transfer/wire.js";
import { Pace } from "./pace.js";

/** Takes hold of a FIFO or a device without opening it. Node has no name for this flag. */
const O_PATH = 0o10000000;
const HOLE_BYTES = 4096;
/** A large file goes to the disk as it comes. That keeps the last sync short, and the neighbours' too. */
const WRITE_BACK_EVERY_BYTES = 8 * 1024 * 1024;
const WORTH_WRITING_BACK_BYTES = 256 * 1024;
/** For more files than this, one sync of the whole file system is quicker than one of each. */
const MAX_SYNCED_SINGLY = 200;

interface OpenFile {
  readonly file: number;
  dirtyBytes: number;
}

export class Copy {
  pathInHand = "";
  private readonly beneath: Beneath;
  private readonly owners = new Owners();
  private readonly writing = new Map<string, OpenFile>();
  /** They stay open, because Linux may forget a failed write to a file that is closed. */
  private unsynced: { readonly path: string; readonly opened: number }[] | "many" = [];
  /** Opened before the first write, so that a sync through it tells of every failure. */
  private fileSystem: number | undefined;
  private readonly pace: Pace;

  constructor(private readonly top: string) {
    this.beneath = new Beneath(top);
    this.pace = new Pace(top);
  }

  async change({ steps, isUrgent }: RequestOf<"change">, data: Uint8Array): Promise<void> {
    let unread = Buffer.from(data.buffer, data.byteOffset, data.length);
    for (const step of steps) unread = this.carryOut(step, unread);
    await this.endBatch(isUrgent ? undefined : data.length);
  }

  /** Gives the data that is left. */
  carryOut(step: Step, data: Buffer): Buffer {
    this.fileSystem ??= openFolder(this.top);
    this.pathInHand = step.path;
    if (step.type === "write") return this.write(step, data);
    this.take(step);
    return data;
  }

  /** With the bytes that it wrote, it also gives way to others' writes. */
  async endBatch(writtenBytes?: number): Promise<void> {
    this.beneath.close();
    this.pathInHand = "";
    if (writtenBytes !== undefined) await this.pace.after(writtenBytes, () => this.drain());
  }

  clone({ path, file, runs }: RequestOf<"clone">): void {
    cloneRuns(this.opened(path).file, file, statOf(file).sizeBytes, runs);
    this.beneath.close();
  }

  sync(): void {
    if (this.writing.size > 0) throw new OperationError("it is still being written");
    if (this.unsynced === "many") syncFileSystemOf(this.fileSystem ?? openFolder(this.top));
    else {
      for (const { path, opened } of this.unsynced) {
        this.pathInHand = path;
        fs.fsyncSync(opened);
        fs.closeSync(opened);
      }
    }
    this.unsynced = [];
    this.pathInHand = "";
  }

  private drain(): void {
    for (const { file } of this.writing.values()) fs.fdatasyncSync(file);
    if (this.writing.size === 0 && this.fileSystem !== undefined) fs.fsyncSync(this.fileSystem);
  }

  private take(step: Exclude<Step, { type: "write" }>): void {
    const { path } = step;
    if (step.type === "settleFile") this.settleFile(step);
    else if (step.type === "settleFolder")
      this.settle(path, openFolder(path === "" ? this.top : this.beneath.placeOf(path)), step.attributes);
    else if (step.type === "remove")
      this.inParent(path, (place) => (fs.lstatSync(place).isDirectory() ? fs.rmdirSync : fs.unlinkSync)(place));
    else if (step.type === "makeFolder") this.inParent(path, (place) => fs.mkdirSync(place, 0o700));
    else if (step.type === "link") this.link(step);
    else {
      this.inParent(path, (place) =>
        step.type === "symlink"
          ? fs.symlinkSync(Buffer.from(step.target, "latin1"), place)
          : makeSpecial(place, step.special),
      );
      this.settleUnopened(path, step.attributes);
    }
  }

  private link({ path, existing }: StepOf<"link">): void {
    const elsewhere = new Beneath(this.top);
    try {
      this.inParent(path, (place) => fs.linkSync(elsewhere.placeOf(existing), place));
    } finally {
      elsewhere.close();
    }
  }

  private opened(path: string): OpenFile {
    const known = this.writing.get(path);
    if (known) return known;
    if (this.writing.size >= MAX_OPEN_FILES) throw new OperationError(`more than ${MAX_OPEN_FILES} files are open`);
    const [parent, place] = [this.beneath.folderAt(parentOf(path)), this.beneath.placeOf(path)];
    const file = orUnlocked(
      () => fs.openSync(place, FILE_FLAGS | fs.constants.O_RDWR | fs.constants.O_CREAT, 0o600),
      () =>
        fs.lstatSync(place, { throwIfNoEntry: false })?.isFile()
          ? fs.chmodSync(place, 0o600)
          : fs.fchmodSync(parent, 0o700),
    );
    if (statOf(file).kind !== "file") throw new OperationError("it is not a file");
    const opened = { file, dirtyBytes: 0 };
    this.writing.set(path, opened);
    return opened;
  }

  /** Gives the data that is left. */
  private write({ path, runs, sparseBytes }: StepOf<"write">, data: Buffer): Buffer {
    const target = this.opened(path);
    const { file } = target;
    // XFS fills in holes when a file grows by writes past its end.
    if (sparseBytes !== undefined && statOf(file).sizeBytes < sparseBytes) fs.ftruncateSync(file, sparseBytes);
    let used = 0;
    for (const [start, end] of runs) {
      if (end < start || used + end - start > data.length) throw new OperationError("its data has not come");
      (sparseBytes === undefined ? writeAll : writeAroundHoles)(file, start, data.subarray(used, used + end - start));
      used += end - start;
    }
    target.dirtyBytes += used;
    if (target.dirtyBytes >= WRITE_BACK_EVERY_BYTES) {
      target.dirtyBytes = 0;
      writeBack(file, "afterEarlier");
    }
    return data.subarray(used);
  }

  private settleFile({ path, sizeBytes, attributes }: StepOf<"settleFile">): void {
    const { file, dirtyBytes } = this.opened(path);
    this.writing.delete(path);
    if (statOf(file).sizeBytes !== sizeBytes) fs.ftruncateSync(file, sizeBytes);
    if (this.unsynced !== "many" || this.pace.isGentle || dirtyBytes >= WORTH_WRITING_BACK_BYTES)
      writeBack(file, "start");
    this.settle(path, file, attributes);
  }

  /** Sets only what differs, since syncing an untouched file is nearly free. */
  private settle(path: string, opened: number, attributes: Attributes): void {
    const [present, wanted] = [statOf(opened), this.owners.toNumbers(attributes)];
    const changesOwner = wanted.uid >= 0 && (wanted.uid !== present.uid || wanted.gid !== present.gid);
    if (changesOwner) fs.fchownSync(opened, wanted.uid, wanted.gid);
    // A new owner clears capabilities and the set-user-id bit, and an ACL sets the mode.
    const unlock = (): void => fs.fchmodSync(opened, wanted.mode | fs.constants.S_IWUSR);
    const changesExtended = writeExtended(opened, wanted.extended ?? [], unlock);
    if (changesOwner || changesExtended || present.mode !== wanted.mode) fs.fchmodSync(opened, wanted.mode);
    if (present.mtimeMicros !== wanted.mtimeMicros) fs.futimesSync(opened, new Date(), secondsOf(wanted));
    if (this.unsynced === "many") fs.closeSync(opened);
    else if (this.unsynced.push({ path, opened }) > MAX_SYNCED_SINGLY) {
      for (const each of this.unsynced) fs.closeSync(each.opened);
      this.unsynced = "many";
    }
  }

  /** For what has just been made, and has no content. The sync of its folder makes it last. */
  settleUnopened(path: string, attributes: Attributes): void {
    const [place, wanted] = [this.beneath.placeOf(path), this.owners.toNumbers(attributes)];
    fs.lchownSync(place, wanted.uid, wanted.gid);
    writeExtended(place, wanted.extended ?? []);
    const held = fs.openSync(place, O_PATH | fs.constants.O_NOFOLLOW);
    if (statOf(held).kind !== "symlink") fs.chmodSync(placeOf(held), wanted.mode);
    fs.closeSync(held);
    fs.lutimesSync(place, new Date(), secondsOf(wanted));
  }

  /** A read-only parent is unlocked. The sender settles every folder that it changes, which locks it again. */
  private inParent(path: string, change: (place: Buffer) => void): void {
    const parent = this.beneath.folderAt(parentOf(path));
    orUnlocked(
      () => change(placeOf(parent, lastNameOf(path))),
      () => fs.fchmodSync(parent, 0o700),
    );
  }
}

/** A write that fills the disk is cut short without an error. The next one fails. */
function writeAll(file: number, offset: number, data: Buffer): void {
  for (let done = 0; done < data.length; ) done += fs.writeSync(file, data, done, data.length - done, offset + done);
}

/** Leaves out zeros where the file reads as zeros already, so that holes stay holes. */
function writeAroundHoles(file: number, offset: number, data: Buffer): void {
  const [runs, present]: [Run[], Buffer] = [[], Buffer.allocUnsafe(HOLE_BYTES)];
  for (let start = 0; start < data.length; start += HOLE_BYTES) {
    const piece = data.subarray(start, start + HOLE_BYTES);
    if (!isZeros(piece) || !isZeros(readInto(present, file, offset + start))) addRun(runs, start, start + piece.length);
  }
  for (const [start, end] of runs) writeAll(file, offset + start, data.subarray(start, end));
}
