import { jvmSizeMb, maxHeapMbOf } from "../../../memory/jvm.js";
import { BYTES_PER_MB } from "../../../model/quantities.js";
import { narrowedByText } from "./clues.js";
import { copied, SENTENCE_CHARACTERS } from "./message.js";
import { CONTAINERS, type Roles } from "./roles.js";

/** One row of a kill's process dump. */
export interface DumpedProcess {
  readonly pid: number;
  readonly name: string;
  readonly residentMb: number;
  readonly virtualMb: number;
  readonly heapMb?: number;
}

/** What Flink has worked out, and put in its command. */
export interface FlinkSizes {
  readonly overheadMb?: number;
  readonly directMb?: number;
  /** Before 1.10 Flink gave its sizes in MB, and kept a share of the container back from the heap. */
  readonly byCutoff?: boolean;
}

export interface Dump {
  readonly processes: readonly DumpedProcess[];
  readonly roles: Roles;
  readonly flink: FlinkSizes;
  /** From the shell that starts the JVM, for a dump that is cut short. */
  readonly launchedHeapMb?: number;
  readonly end: number;
}

const PAGES_PER_MB = 256;
const MAX_PROCESSES = 200;
const ROW = /\|-\s+(\d+)\s+\d+\s+\d+\s+\d+\s+\((.{0,40}?)\)\s+\d+\s+\d+\s+(\d+)\s+(\d+)((?:(?!\\n|\|-)[^\n])*)/y;

/** Rows follow each other closely, though a scheduler may put its own prefix on each line. */
export function readDump(text: string, from: number): Dump {
  const processes: DumpedProcess[] = [];
  let [end, roles]: [number, Roles] = [from, CONTAINERS];
  let [overheadMb, directMb, launchedHeapMb]: (number | undefined)[] = [];
  let byCutoff = false;
  while (processes.length < MAX_PROCESSES) {
    const gap = text.slice(end, end + SENTENCE_CHARACTERS);
    const offset = gap.search(/\|-\s+\d/);
    if (offset < 0 || /memory\s+(limit|used)/.test(gap.slice(0, offset))) break;
    ROW.lastIndex = end + offset;
    const [, pid, name = "", bytes, pages, command = ""] = ROW.exec(text) ?? [];
    if (pid === undefined) break;
    end = ROW.lastIndex;
    const heapMb = maxHeapMbOf(command.match(/-X(?<=\s-X)(mx|X:MaxHeapSize=)\w+/g) ?? []);
    launchedHeapMb ??= heapMb;
    processes.push({
      pid: Number(pid),
      name: copied(name),
      residentMb: Math.round(Number(pages) / PAGES_PER_MB),
      virtualMb: Math.round(Number(bytes) / BYTES_PER_MB),
      heapMb: name === "java" ? heapMb : undefined,
    });
    roles = narrowedByText(roles, command);
    byCutoff ||= /-Xms\d+m -Xmx\d+m -XX:MaxDirectMemorySize=\d+m/.test(command);
    directMb ??= jvmSizeMb(/MaxDirectMemorySize=(\w+)/.exec(command)?.[1] ?? "");
    overheadMb ??= jvmSizeMb(/memory\.jvm-overhead\.max=(\d+)b/.exec(command)?.[1] ?? "");
  }
  return { processes, roles, flink: { overheadMb, directMb, byCutoff }, launchedHeapMb, end };
}
