// Shared memory outlives the processes that filled it, so it is counted by the segment or file, and not by the process.
import { readFileSync, type Stats, statfsSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { sum } from "remeda";
import { BYTES_PER_MB } from "../../model/quantities.js";
import {
  orNothing,
  PAGE_MB,
  type ProcessId,
  type ProcessStat,
  readOpenFiles,
  readSharedMappings,
  type SharedMapping,
} from "../../platform/proc.js";
import { runProgram } from "../disk/files.js";
import type { Host } from "./host.js";
import { isWithin, SHARED_MEMORY_FOLDER } from "./view.js";

const BYTES_PER_BLOCK = 512;
const NAMELESS = /^\/(dev\/zero|anon_hugepage|memfd:.*|SYSV\w+) \(deleted\)$/;
const MAX_FILES = 10_000;
/** The page map of this much takes 32M to read. */
const MAX_SAMPLED_MB = 16_384;
const PAGE_ENTRY_BYTES = 8;
const PRESENT_BIT = 0x80;

interface MemoryFile {
  readonly path: string;
  /** What it held before the workload wrote to it. */
  readonly earlierMb: number;
}

const keyOf = ({ dev, ino }: Stats): string => `${dev}:${ino}`;
const sizeMbOf = ({ blocks }: Stats): number => (blocks * BYTES_PER_BLOCK) / BYTES_PER_MB;

/** Goes by the path alone, because asking a network file system could hang the agent. */
function memoryPathTest(): (path: string) => boolean {
  const mounts = readFileSync("/proc/self/mounts", "utf8")
    .split("\n")
    .map((line) => line.split(" "));
  const deepestFirst = mounts.reverse().sort(([, a = ""], [, b = ""]) => b.length - a.length);
  return (path) => {
    const type = deepestFirst.find(([, point]) => point === "/" || (point && isWithin(path, point)))?.[2];
    return NAMELESS.test(path) || (path.startsWith("/") && (type === "tmpfs" || type === "hugetlbfs"));
  };
}

/** The segments and the files in memory that one tree has filled. */
export class SharedMemory {
  private files = new Map<string, MemoryFile>();
  /** For segments whose size only root may ask for: the pages that were ever seen in use. */
  private touched = new Map<string, Uint8Array>();

  constructor(
    private readonly host: Host,
    private readonly startedAt: number,
  ) {}

  /** `keeper` is a process in the tree's own namespaces, if it has its own /dev/shm and System V segments. */
  async countMb(processes: readonly ProcessStat[], keeper: ProcessId | undefined): Promise<number> {
    const isInMemory = memoryPathTest();
    const isCounted = (path: string): boolean =>
      isInMemory(path) && !(keeper && (isWithin(path, SHARED_MEMORY_FOLDER) || path.startsWith("/SYSV")));
    const [sizes, earlier, touched] = [new Map<string, number>(), this.files, new Map<string, Uint8Array>()];
    this.files = new Map();
    const note = (path: string, stat: Stats | undefined): void => {
      if (!stat?.isFile() || this.files.size >= MAX_FILES) return;
      // An older kernel gives the time of the last change in place of the birth.
      const isNew = NAMELESS.test(path) || (stat.birthtimeMs >= this.startedAt && stat.birthtimeMs !== stat.ctimeMs);
      const earlierMb = Math.min(sizeMbOf(stat), earlier.get(keyOf(stat))?.earlierMb ?? (isNew ? 0 : sizeMbOf(stat)));
      this.files.set(keyOf(stat), { path, earlierMb });
      sizes.set(keyOf(stat), sizeMbOf(stat) - earlierMb);
    };
    for (const [key, { path }] of earlier) {
      const stat = orNothing(() => statSync(path));
      if (stat && keyOf(stat) === key) note(path, stat);
    }
    for (const process of processes) {
      for (const { descriptor, target, isWritable } of readOpenFiles(process)) {
        if (isCounted(target) && isWritable())
          note(
            target,
            orNothing(() => statSync(`${process.folder}/fd/${descriptor}`)),
          );
      }
      for (const mapping of readSharedMappings(process).filter(({ path }) => isCounted(path))) {
        const stat = orNothing(() => statSync(`/proc/${process.pid}/map_files/${mapping.range}`));
        if (stat || !NAMELESS.test(mapping.path)) note(mapping.path, stat ?? orNothing(() => statSync(mapping.path)));
        else await this.sample(process, mapping, touched);
      }
    }
    this.touched = touched;
    for (const [key, pages] of touched) if (!sizes.has(key)) sizes.set(key, pages.reduce((a, b) => a + b, 0) * PAGE_MB);
    return sum([...sizes.values()]) + (keeper ? await this.ownMb(keeper) : 0);
  }

  private async sample(
    { folder }: ProcessStat,
    mapping: SharedMapping,
    touched: Map<string, Uint8Array>,
  ): Promise<void> {
    const { key, firstPage, pageInFile } = mapping;
    const count = Math.min(mapping.pages, MAX_SAMPLED_MB / PAGE_MB - pageInFile);
    if (count <= 0) return;
    const before = touched.get(key) ?? this.touched.get(key) ?? new Uint8Array();
    const pages = new Uint8Array(Math.max(before.length, pageInFile + count));
    pages.set(before);
    touched.set(key, pages);
    const entries = Buffer.alloc(count * PAGE_ENTRY_BYTES);
    const file = await open(`${folder}/pagemap`).catch(() => undefined);
    await file?.read(entries, 0, entries.length, firstPage * PAGE_ENTRY_BYTES).catch(() => undefined);
    await file?.close();
    for (let page = 0; page < count; page++) {
      if ((entries[(page + 1) * PAGE_ENTRY_BYTES - 1] ?? 0) & PRESENT_BIT) pages[pageInFile + page] = 1;
    }
  }

  private async ownMb({ pid }: ProcessId): Promise<number> {
    const { tools, isRoot } = this.host;
    const enter = [`--target=${pid}`, "--ipc", ...(isRoot ? [] : ["--user", "--preserve-credentials"])];
    const listing = await runProgram(tools.nsenter, [...enter, tools.cat, "/proc/sysvipc/shm"]).catch(() => undefined);
    const [head = [], ...rows] = (listing?.stdout ?? "")
      .trim()
      .split("\n")
      .map((line) => line.trim().split(/\s+/));
    const segmentBytes = sum(rows.map((row) => Number(row[head.indexOf("rss")])));
    const folder = orNothing(() => statfsSync(`/proc/${pid}/root${SHARED_MEMORY_FOLDER}`));
    return (segmentBytes + (folder ? (folder.blocks - folder.bfree) * folder.bsize : 0)) / BYTES_PER_MB;
  }
}
