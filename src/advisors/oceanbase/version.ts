import { InputError } from "../../model/errors.js";
import { foldHeading } from "./columns.js";
import type { Table } from "./table.js";

const OLD_VIEWS = /\b(__all_virtual_server_stat|gv\$unit)\b/i;
/** Headings that no view of 4.x has together. */
const OLD_HEADINGS = [
  ["MAX_MEMORY", "MIN_MEMORY"],
  ["MAX_MEMORY", "MAX_CPU"],
  ["MAX_DISK_SIZE"],
  ["MAX_SESSION_NUM"],
  ["CPU_ASSIGNED_PERCENT", "MEM_TOTAL"],
  ["CPU_TOTAL", "UNIT_NUM"],
  ["MEM_TOTAL", "MEM_CAPACITY"],
];
/** Where a version is printed, and how 4.x's forerunners read there. */
const OLD_VERSIONS = [
  { heading: /^BUILD_VERSION$/, value: /^[1-3]\.\d[\d.]*/ },
  { heading: /VERSION|^VALUE$/, value: /\bOceanBase(_CE)?[ -]v?[1-3]\.\d[\d.]*/i },
];

/** `sign` is what shows the version. */
export function oldVersion(place: string, sign: string): InputError {
  return new InputError(
    `${place}: this is OceanBase 3.x or older (${sign}). Its units have other sizes and follow other rules, so Ballast advises only on 4.x`,
  );
}

function signIn({ query = "", headings, rows }: Table): string | undefined {
  const view = OLD_VIEWS.exec(query)?.[0];
  if (view) return `4.x has no ${view}`;
  const names = headings.map((heading) => foldHeading(heading).replace(/_[KMGT]I?B?$/, ""));
  // A statement on a view of 4.x may call its columns what it likes.
  const old = !/(DBA_|V\$)OB_/i.test(query) && OLD_HEADINGS.find((set) => set.every((name) => names.includes(name)));
  if (old) return `it has ${old.join(" and ")}`;
  for (const { heading, value } of OLD_VERSIONS) {
    const index = names.findIndex((name) => heading.test(name));
    for (const { cells } of index < 0 ? [] : rows) {
      const version = value.exec(cells[index] ?? "")?.[0];
      if (version) return `its version is ${version}`;
    }
  }
  return undefined;
}

/** 3.x has columns named like those of 4.x, which its allocator reads otherwise. */
export function requireVersion4(tables: readonly Table[]): void {
  for (const table of tables) {
    const sign = signIn(table);
    if (sign) throw oldVersion(table.line === undefined ? table.source : `${table.source}:${table.line}`, sign);
  }
}
