import { joinAddress, parseAddress } from "../../model/address.js";
import { InputError } from "../../model/errors.js";
import { BYTES_PER_MB } from "../../model/quantities.js";
import {
  bytesPerUnit,
  type Column,
  type CpuColumn,
  foldHeading,
  type Meaning,
  meaningOf,
  type Rounding,
  type SizeColumn,
} from "./columns.js";
import { parseNumber } from "./numbers.js";
import { NULL, type Table, type TableRow } from "./table.js";
import { aliasesOf } from "./text/statements.js";

const MAX_NAME_LENGTH = 200;
const MAX_LIST_LENGTH = 10_000;
const MAX_CORES = 1_000_000;

/** A size as printed. The true one is less than `stepBytes` away, which is 0 where the column is in bytes. */
export interface Size {
  readonly bytes: number;
  readonly stepBytes: number;
  readonly rounding?: Rounding;
}

interface Printed extends Meaning {
  readonly index: number;
  readonly heading: string;
}

/** How to get a column: as printed, or as a sum, like capacity = assigned + free. */
type Recipe = readonly (readonly [sign: number, printed: Printed])[];

function recipesFor(printed: readonly Printed[]): Map<Column, Recipe> {
  const recipes = new Map<Column, Recipe>();
  for (const each of printed.toSorted((a, b) => a.divisor - b.divisor)) {
    if (each.minus === undefined && !recipes.has(each.column)) recipes.set(each.column, [[1, each]]);
  }
  // Twice, since one difference may supply what another needs.
  for (const each of [...printed, ...printed]) {
    if (each.minus === undefined) continue;
    const [whole, part] = [recipes.get(each.column), recipes.get(each.minus)];
    if (part && !whole) recipes.set(each.column, [...part, [1, each]]);
    if (whole && !part) recipes.set(each.minus, [...whole, [-1, each]]);
  }
  return recipes;
}

function parseSize(text: string, { column, divisor, rounding }: Printed): Size {
  const [, digits = text, unit] = /^(.*\d) ?([KMGTP])i?B?$/i.exec(text) ?? [];
  const scale = unit === undefined ? divisor : bytesPerUnit(unit);
  const { value, step } = parseNumber(digits, scale === 1);
  const isTiny = value > 0 && value < BYTES_PER_MB && column !== "DATA_DISK_IN_USE" && column !== "MEMSTORE_USED";
  if (scale === 1 && (isTiny || !Number.isInteger(value))) {
    throw new InputError(
      `${text} cannot be in bytes; keep the query above the table, or end the heading in _GB or _MB`,
    );
  }
  const bytes = Math.round(value * scale);
  if (!Number.isSafeInteger(bytes)) throw new InputError(`${text} is too large`);
  return { bytes, stepBytes: scale === 1 ? 0 : step * scale, rounding };
}

/** A table whose columns are known by their meaning, whatever their order, case, alias or scale. */
export class Sheet {
  readonly place: string;
  readonly rows: readonly Row[];
  private readonly recipes: Map<Column, Recipe>;
  private readonly used = new Set<Printed>();

  constructor(readonly table: Table) {
    const aliases = aliasesOf(table.query ?? "");
    const printed = table.headings.flatMap((heading, index) => {
      const meaning = meaningOf(heading, aliases.get(foldHeading(heading)));
      return meaning ? [{ ...meaning, index, heading }] : [];
    });
    this.place = table.line === undefined ? table.source : `${table.source}:${table.line}`;
    this.recipes = recipesFor(printed);
    this.rows = table.rows.map((row) => new Row(this, row));
  }

  has(...columns: Column[]): boolean {
    return columns.every((column) => this.recipes.has(column));
  }

  hasAny(...columns: Column[]): boolean {
    return columns.some((column) => this.recipes.has(column));
  }

  /** Also notes that the column was counted. */
  use(column: Column): Recipe {
    const recipe = this.recipes.get(column) ?? [];
    for (const [, printed] of recipe) this.used.add(printed);
    return recipe;
  }

  /** The columns that were read, each with what it was taken for where its heading says something else. */
  counted(): { label: string; isRounded: boolean }[] {
    return [...this.used]
      .filter(({ column }) => column !== "UNIT_ID" || !this.table.hasMadeUpIds)
      .sort((a, b) => a.index - b.index)
      .map(({ heading, column, minus, divisor }) => {
        const [name, meaning] = [foldHeading(heading), minus ? `${column} - ${minus}` : column];
        return {
          label: name.startsWith(`${meaning}_G`) || name === meaning ? name : `${heading} (${meaning})`,
          isRounded: divisor > 1,
        };
      });
  }
}

/** Each reader gives nothing for NULL, and for a column that the table lacks. */
export class Row {
  constructor(
    readonly sheet: Sheet,
    private readonly row: TableRow,
  ) {}

  get place(): string {
    return `${this.sheet.table.source}:${this.row.line}`;
  }

  text(column: Column): string | undefined {
    const limit = /LOCALITY|_LIST/.test(column) ? MAX_LIST_LENGTH : MAX_NAME_LENGTH;
    return this.read(column, (text) => {
      if (text.length > limit) throw new InputError(`is longer than ${limit} characters`);
      return text;
    })?.[0];
  }

  /** In upper case, with spaces: `MIGRATE IN`. */
  status(): string | undefined {
    return this.text("STATUS")
      ?.toUpperCase()
      .replace(/[\s_]+/g, " ");
  }

  /** Queries and inner tables write -1 for "none". */
  id(column: Column): number | undefined {
    const id = this.read(column, (text) => {
      const { value } = parseNumber(text, true);
      if (!Number.isInteger(value)) throw new InputError(`${text} is not a whole number`);
      return value;
    })?.[0];
    return id === undefined || id < 0 ? undefined : id;
  }

  milliCpu(column: CpuColumn): number | undefined {
    const terms = this.read(column, (text, _, sign) => sign * parseNumber(text, false).value);
    const cores = terms?.reduce((sum, term) => sum + term, 0);
    if (cores === undefined) return undefined;
    if (cores < 0 || cores > MAX_CORES) throw this.error(`${column}: ${cores} is not from 0 to ${MAX_CORES} cores`);
    return Math.round(cores * 1000);
  }

  size(column: SizeColumn): Size | undefined {
    const terms = this.read(column, (text, printed, sign) => {
      const size = parseSize(text, printed);
      return { ...size, bytes: sign * size.bytes };
    });
    const size = terms?.reduce((a, b) => ({ bytes: a.bytes + b.bytes, stepBytes: a.stepBytes + b.stepBytes }));
    if (size && size.bytes < 0) throw this.error(`${column} is negative`);
    return size;
  }

  /** How far rounding may have moved these sizes. */
  blurBytes(...columns: SizeColumn[]): number {
    return Math.max(...columns.map((column) => this.size(column)?.stepBytes ?? 0));
  }

  /** `ip:port`, or the IP alone where the table has no port. */
  address(prefix: "" | "MIGRATE_FROM_" = ""): string | undefined {
    const ip = this.text(`${prefix}SVR_IP`);
    const port = ip === undefined ? undefined : this.id(`${prefix}SVR_PORT`);
    const joined = port === undefined ? undefined : joinAddress(ip?.replace(/^\[|\]$/g, "") ?? "", port);
    const address = joined ?? (prefix === "" ? this.text("OBSERVER")?.replace(/\s/g, "") : undefined);
    if (address === undefined || !address.includes(":")) return (ip ?? address)?.toLowerCase();
    try {
      return parseAddress(address);
    } catch (error) {
      throw error instanceof InputError ? this.error(error.message) : error;
    }
  }

  required<T>(column: Column, value: T | undefined): T {
    if (value === undefined) throw this.error(`${column} is empty`);
    return value;
  }

  error(cause: string): InputError {
    return new InputError(`${this.place}: ${cause}`);
  }

  private read<T>(column: Column, parse: (text: string, printed: Printed, sign: number) => T): T[] | undefined {
    const values: T[] = [];
    for (const [sign, printed] of this.sheet.use(column)) {
      const text = this.row.cells[printed.index] ?? "";
      if (NULL.test(text)) return undefined;
      try {
        values.push(parse(text, printed, sign));
      } catch (error) {
        throw error instanceof InputError ? this.error(`${printed.heading}: ${error.message}`) : error;
      }
    }
    return values.length > 0 ? values : undefined;
  }
}
