// units/ID/ holds a unit's stamp.json and its data/. A whole such folder goes to trash/ and back in one rename.
import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import type { TrashEntry } from "../../model/reports.js";
import type { Stamp } from "../core/vocabulary.js";
import { readJson, removeTree, renameDurably, syncToDisk, writeJsonDurably } from "./files.js";

/** Other users may pass through to their own data, and list nothing. */
const PASSAGE = 0o711;
const PRIVATE = 0o700;
const STAMP = "stamp.json";
const ENTRY = "trashed.json";

export class UnitFolders {
  private readonly entries = new Map<string, TrashEntry>();
  private readonly unitsFolder: string;
  private readonly trashFolder: string;

  private constructor(
    folder: string,
    private readonly trashChanged: () => void,
  ) {
    this.unitsFolder = join(folder, "units");
    this.trashFolder = join(folder, "trash");
  }

  static async open(folder: string, trashChanged: () => void): Promise<UnitFolders> {
    const folders = new UnitFolders(folder, trashChanged);
    await mkdir(folders.unitsFolder, { recursive: true, mode: PASSAGE });
    await mkdir(folders.trashFolder, { recursive: true, mode: PRIVATE });
    for (const id of await readdir(folders.trashFolder)) {
      const entry = await readJson<TrashEntry>(join(folders.trashFolder, id, ENTRY)).catch(() => undefined);
      if (entry) folders.entries.set(id, { ...entry, id });
    }
    return folders;
  }

  get trash(): TrashEntry[] {
    return [...this.entries.values()];
  }

  async unitIds(): Promise<number[]> {
    return (await readdir(this.unitsFolder)).map(Number).filter(Number.isInteger);
  }

  folderOf(unitId: number): string {
    return join(this.unitsFolder, String(unitId));
  }

  dataOf(unitId: number): string {
    return join(this.folderOf(unitId), "data");
  }

  /** A stamp without its data counts for nothing, and nor does one that cannot be read. */
  async readStamp(unitId: number): Promise<Stamp | undefined> {
    if (!existsSync(this.dataOf(unitId))) return undefined;
    return readJson<Stamp>(join(this.folderOf(unitId), STAMP)).catch(() => undefined);
  }

  writeStamp(unitId: number, stamp: Stamp): Promise<void> {
    return writeJsonDurably(join(this.folderOf(unitId), STAMP), stamp);
  }

  /** Makes an empty data folder. Whatever was there goes to the trash. */
  async begin(unitId: number, stamp: Stamp, reason: string): Promise<void> {
    await this.clear(unitId, true, reason);
    await mkdir(this.folderOf(unitId), { recursive: true, mode: PASSAGE });
    await this.writeStamp(unitId, stamp);
    await mkdir(this.dataOf(unitId), { mode: PRIVATE });
    await syncToDisk(this.unitsFolder);
  }

  /** Takes the unit's folder away. One that was never whole is not worth keeping. */
  async clear(unitId: number, toTrash: boolean, reason: string): Promise<void> {
    const folder = this.folderOf(unitId);
    const stamp = await this.readStamp(unitId);
    if (!toTrash || stamp?.whole === false || !existsSync(this.dataOf(unitId))) {
      // The stamp goes first, so that a half-removed folder is never taken for the unit's data.
      await rm(join(folder, STAMP), { force: true });
      return removeTree(folder);
    }
    const id = `${unitId}-${randomBytes(4).toString("hex")}`;
    const entry = { id, unitId, tenant: stamp?.tenant ?? "", reason, trashedAt: Date.now() };
    await writeJsonDurably(join(folder, ENTRY), entry);
    await renameDurably(folder, join(this.trashFolder, id));
    this.entries.set(id, entry);
    this.trashChanged();
  }

  /** Each step may be repeated after a crash: the entry leaves the trash only in the last. */
  async restore(unitId: number, entryId: string, stamp: Stamp): Promise<void> {
    const entry = this.entries.get(entryId);
    if (!entry) throw new Error("it is not in the trash any more");
    this.entries.delete(entryId);
    try {
      await writeJsonDurably(join(this.trashFolder, entryId, STAMP), stamp);
      await this.clear(unitId, true, `it was replaced by ${entryId}`);
      await renameDurably(join(this.trashFolder, entryId), this.folderOf(unitId));
    } catch (error) {
      this.entries.set(entryId, entry);
      throw error;
    }
    this.trashChanged();
  }

  async emptyTrash(olderThan: number): Promise<void> {
    for (const { id, trashedAt } of this.trash) {
      if (trashedAt >= olderThan || !this.entries.delete(id)) continue;
      this.trashChanged();
      // The entry's note goes last, so that a removal which is cut short is taken up again.
      await removeTree(join(this.trashFolder, id, "data"));
      await removeTree(join(this.trashFolder, id));
    }
  }
}
