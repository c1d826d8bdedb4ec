import { InputError } from "../../../model/errors.js";
import { BYTES_PER_MB, parseSizeMb } from "../../../model/quantities.js";

/** How a program reads one kind of value. */
export interface Format<T> {
  parse(text: string): T | undefined;
  /** What the program expects, to follow "is not". */
  readonly expected: string;
  /** What a bad value was probably meant to be. */
  mend?(text: string): string | undefined;
  /** The program takes its default, where others stop. */
  readonly lenient?: boolean;
  /** The program does not trim white space. */
  readonly exact?: boolean;
  /** The key is read only in a mode that the files do not choose. */
  readonly onlyIf?: string;
}

/** The same format, for a key that takes only some of its values. */
export function only<T>(format: Format<T>, expected: string, isValid: (value: T) => boolean): Format<T> {
  return {
    ...format,
    expected,
    parse(text): T | undefined {
      const value = format.parse(text);
      return value !== undefined && isValid(value) ? value : undefined;
    },
  };
}

const MAX_INT = 2 ** 31 - 1;

export function intendedMb(text: string): number | undefined {
  const plain = text.replace(/^["']|["']$|\s+#.*$/g, "").replace(/(?<=\d)[,_ ](?=\d{3}\b)/g, "");
  try {
    const product =
      /^\d+(\.\d+)?(\s*\*\s*\d+)*$/.test(plain) &&
      plain.split("*").reduce((total, factor) => total * Number(factor), 1);
    const sizeMb = product === false ? parseSizeMb(plain) : Math.ceil(product);
    return sizeMb <= MAX_INT ? sizeMb : undefined;
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

function withinInt(value: number): number | undefined {
  return Math.abs(value) <= MAX_INT ? value : undefined;
}

export const INTEGER: Format<number> = {
  expected: "a whole number with no unit",
  parse(text): number | undefined {
    const [, sign, digits] = /^([+-]?)(\d+|0x[\da-f]+)$/i.exec(text) ?? [];
    return digits === undefined ? undefined : withinInt(Number(digits) * (sign === "-" ? -1 : 1));
  },
  mend: (text) => intendedMb(text)?.toString(),
};

/** Outside Hadoop, a number is never hexadecimal. */
export const WHOLE: Format<number> = {
  ...INTEGER,
  parse: (text) => (/x/i.test(text) ? undefined : INTEGER.parse(text)),
};

export const POSITIVE = only(WHOLE, "a whole number above 0", (value) => value > 0);

export const DECIMAL: Format<number> = {
  expected: "a number",
  parse: (text) => (/^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d)?[fd]?$/i.test(text) ? Number.parseFloat(text) : undefined),
  mend: (text) => (/^\d+,\d+$/.test(text) ? text.replace(",", ".") : undefined),
};

export const SWITCH: Format<boolean> = {
  expected: "true or false",
  lenient: true,
  parse: (text) => (/^(true|false)$/i.test(text) ? text.toLowerCase() === "true" : undefined),
  mend: (text) => (/^(0|no|off|f\w+)$/i.test(text) ? "false" : /^(1|yes|on|t\w+)$/i.test(text) ? "true" : undefined),
};

/** Hadoop 3's resource values: `Gi` is binary, `G` is decimal, and a bare number is Mi. */
export const RESOURCE: Format<number> = {
  expected: "a whole number with an optional unit such as Mi or Gi",
  parse(text): number | undefined {
    const [, digits, unit] = /^(\d+) ?([KMGT]i|[kMGT])?$/.exec(text) ?? [];
    if (digits === undefined) return undefined;
    const power = 1 + "KMGT".indexOf(unit?.charAt(0).toUpperCase() ?? "M");
    return withinInt(Math.floor((Number(digits) * (unit?.length === 1 ? 1000 : 1024) ** power) / BYTES_PER_MB));
  },
  mend: INTEGER.mend,
};

/** In Hadoop 3, a job's keys under `.resource.` may hold no sign, no hexadecimal and no white space around them. */
export const JOB_RESOURCE: Format<number> = {
  ...RESOURCE,
  expected: `${RESOURCE.expected}, and no white space around it`,
  exact: true,
  mend: (text) => INTEGER.parse(text)?.toString() ?? INTEGER.mend?.(text),
};

export const JOB_COUNT: Format<number> = {
  ...JOB_RESOURCE,
  expected: "digits alone, with no unit or white space",
  parse: (text) => (/^\d+$/.test(text) ? INTEGER.parse(text) : undefined),
};

/** A Spark size in MB. What a bare number means depends on the key. */
export function sparkSize(bareUnit: "b" | "m"): Format<number> {
  return {
    expected: "a whole number with a unit such as 512m or 2g",
    parse(text): number | undefined {
      const [, digits, unit = bareUnit] = /^(\d+)(?:(b|[kmgtp])b?)?$/.exec(text.toLowerCase()) ?? [];
      return digits === undefined
        ? undefined
        : withinInt(Math.floor((Number(digits) * 1024 ** "bkmgtp".indexOf(unit)) / BYTES_PER_MB));
    },
    mend: (text) => intendedMb(text)?.toString().concat("m"),
  };
}
