import type { Startup } from "../../advisors/oceanbase/deployment/startup.js";
import { someOf } from "../../advisors/oceanbase/queries.js";
import { formatSize } from "../../model/quantities.js";
import { counted } from "../../model/text.js";
import { shortTable } from "../render/plan.js";
import { indent, table } from "../render/table.js";

function describeLargest({ largest, observers }: Startup): string {
  const floor = formatSize(Math.max(...observers.map(({ floorMb }) => floorMb)));
  return largest
    ? `the largest tenant that fits has ${largest.cpu} CPU, ${formatSize(largest.memoryMb)} of memory and ${formatSize(largest.logDiskMb)} of log disk`
    : `no tenant fits: one needs 1 CPU, ${floor} of memory and 2G of log disk free in every zone`;
}

export function startupVerdict(startup: Startup): string {
  const { faults, changes, unset, proviso } = startup;
  const unsized = `the file leaves ${unset.join(" and ")} to the machines, which it does not describe; set ${unset.length > 1 ? "them" : "it"}`;
  if (faults.length > 0) {
    const after =
      unset.length > 0
        ? `Besides, ${unsized}`
        : `With ${counted(changes.length, "change")} it would, and ${describeLargest(startup)}`;
    const causes = [...faults.slice(0, 3).map(({ cause }) => cause), ...(faults.length > 3 ? ["and more"] : [])].join(
      "; ",
    );
    return `It would not start: ${causes}. ${after}.`;
  }
  return unset.length > 0
    ? `Unsure: ${unsized}.`
    : `It would start, provided that ${proviso}. Then ${describeLargest(startup)}.`;
}

/** What `--json` prints. */
export function startupReport(
  startup: Startup,
): { status: "done" | "partial" | "impossible" } & Record<string, unknown> {
  const { faults, changes, unset, largest, assumed, proviso } = startup;
  const status = faults.length > 0 ? "impossible" : unset.length > 0 ? "partial" : largest ? "done" : "impossible";
  const reason = status === "done" ? undefined : startupVerdict(startup);
  return { version: 1, goal: "start", status, reason, faults, changes, unset, largest, assumed, provisos: [proviso] };
}

export function renderStartup(startup: Startup): string {
  const { faults, changes, observers, assumed, unset } = startup;
  const size = (sizeMb: number | undefined): string | undefined =>
    sizeMb === undefined ? undefined : formatSize(sizeMb);
  const servers = observers.map(
    ({ address, settings: { zone, cpu_count, memory_limit, log_disk_size }, systemMb, units }) => [
      address,
      zone,
      cpu_count,
      size(memory_limit && memory_limit - systemMb),
      size(log_disk_size),
      units
        .map(
          ({ tenant, cpu, memoryMb, logDiskMb }) => `${tenant} (${cpu} CPU, ${size(memoryMb)}, log ${size(logDiskMb)})`,
        )
        .join(", ") || undefined,
    ],
  );
  const sections = [
    `Assumed:\n${indent(assumed.join("\n"))}`,
    faults.length > 0 &&
      shortTable(
        ["SERVER", "STOPPED BY", "CAUSE"],
        faults.map(({ servers, error, cause }) => [someOf(servers), error, cause]),
      ),
    faults.length > 0 &&
      `Set these:\n${table(
        ["SECTION", "KEY", "VALUE"],
        changes.map(({ section, key, value }) => [section, key, value]),
      )}`,
    unset.length === 0 &&
      `Room for units${faults.length > 0 ? ", with those changes" : ""}:\n${shortTable(["SERVER", "ZONE", ">CPU", ">MEMORY", ">LOG DISK", "TAKEN BY"], servers)}`,
    startupVerdict(startup),
  ];
  return sections.filter(Boolean).join("\n\n");
}
