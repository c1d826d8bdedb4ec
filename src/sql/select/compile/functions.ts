// Each function and operator that takes plain values, by its name in upper case.
import { SqlError } from "../../errors.js";
import { DATE, DOUBLE, INTEGER, type SqlType, TEXT } from "../../results.js";
import type { RoutineName } from "../routines.js";
import { MAX_SCALE } from "../values/decimal.js";
import { absolute, calculate, divideWhole, formatNumber, negate, onDoubles, round } from "./arithmetic.js";
import { between, compare, extreme } from "./comparison.js";
import { castDatetime, castTime, formatTime, fromUnixTime, timeBetween, timePart, toUnixTime } from "./times.js";
import {
  asDecimal,
  asDouble,
  asInteger,
  asText,
  commonType,
  condition,
  connect,
  convert,
  decimalType,
  invoke,
  NOTHING,
  type Typed,
  truth,
} from "./typed.js";

export interface SqlFunction {
  readonly least: number;
  readonly most: number;
  compile(...args: Typed[]): Typed;
}

const MANY = Number.POSITIVE_INFINITY;
const MAX_DECIMAL_DIGITS = 65;

function taking(least: number, most: number, compile: SqlFunction["compile"]): SqlFunction {
  return { least, most, compile };
}

function fixed(compile: SqlFunction["compile"]): SqlFunction {
  return taking(compile.length, compile.length, compile);
}

/** A routine whose arguments are converted one by one. The last `optional` of them may be left out. */
function routine(name: RoutineName, type: SqlType, takes: readonly SqlType[], optional: number = 0): SqlFunction {
  return taking(takes.length - optional, takes.length, (...args) =>
    invoke(name, type, ...args.map((arg, position) => convert(arg, takes[position] ?? TEXT))),
  );
}

/** One of SQLite's own functions on text, where it agrees with MySQL's. */
function native(name: string, type: SqlType, count: number): SqlFunction {
  return taking(count, count, (...args) => ({
    sql: `${name}(${args.map((arg) => asText(arg).sql).join(", ")})`,
    type,
  }));
}

/** The arguments are each condition and its result, and last the result when none holds. */
function cases(...args: Typed[]): Typed {
  const isResult = (position: number): boolean => position % 2 === 1 || position === args.length - 1;
  const type = commonType(args.filter((_, position) => isResult(position)).map((arg) => arg.type));
  const clauses = args.map((arg, position) =>
    isResult(position) ? `${position % 2 === 1 ? "THEN" : "ELSE"} ${convert(arg, type).sql}` : `WHEN ${truth(arg)}`,
  );
  return { sql: `(CASE ${clauses.join(" ")} END)`, type };
}

function coalesce(...args: Typed[]): Typed {
  const type = commonType(args.map((arg) => arg.type));
  return { sql: `coalesce(${args.map((arg) => convert(arg, type).sql).join(", ")}, NULL)`, type };
}

function castDecimal(value: Typed, precision?: Typed, fraction?: Typed): Typed {
  const [digits, scale] = [Number(precision?.constant ?? 0) || 10, Number(fraction?.constant ?? 0)];
  if (digits > MAX_DECIMAL_DIGITS || scale > Math.min(digits, MAX_SCALE))
    throw new SqlError("badArgument", `there is no type DECIMAL(${digits},${scale})`);
  return invoke("clampDecimal", decimalType(scale), asDecimal(value), digits, scale);
}

export function concat(...args: readonly Typed[]): Typed {
  const parts = args.map((arg) => asText(arg).sql);
  return { sql: connect("||", parts), type: TEXT };
}

function logical(operator: string): SqlFunction {
  return taking(2, MANY, (...args) => condition(connect(operator, args.map(truth))));
}

const OPERATORS = {
  AND: logical("AND"),
  OR: logical("OR"),
  XOR: fixed((a, b) => condition(`(NOT ${truth(a)}) <> (NOT ${truth(b)})`)),
  NOT: fixed((a) => condition(`NOT ${truth(a)}`)),
  "IS NULL": fixed((a) => condition(`${a.sql} IS NULL`)),
  "IS TRUE": fixed((a) => condition(`${truth(a)} IS TRUE`)),
  "IS FALSE": fixed((a) => condition(`${truth(a)} IS FALSE`)),
  BETWEEN: taking(3, 3, between),
  LIKE: routine("like", INTEGER, [TEXT, TEXT, TEXT]),
  "+": fixed((a, b) => calculate("+", a, b)),
  "-": fixed((a, b) => calculate("-", a, b)),
  "*": fixed((a, b) => calculate("*", a, b)),
  "/": fixed((a, b) => calculate("/", a, b)),
  MOD: fixed((a, b) => calculate("MOD", a, b)),
  DIV: fixed(divideWhole),
  "UNARY -": fixed(negate),
  "CASE WHEN": taking(3, MANY, cases),
  "WHEN =": fixed((a, b) => compare("=", [a], [b], false)),
  "CAST AS SIGNED": fixed((a) => convert(a, INTEGER)),
  "CAST AS UNSIGNED": fixed((a) => invoke("unsigned", { ...INTEGER, unsigned: true }, asInteger(a))),
  "CAST AS DOUBLE": fixed((a) => convert(a, DOUBLE)),
  "CAST AS DECIMAL": taking(1, 3, castDecimal),
  "CAST AS CHAR": taking(1, 2, (a, length) => (length ? invoke("left", TEXT, asText(a), length) : asText(a))),
  "CAST AS DATE": fixed((a) => castTime(a, DATE)),
  "CAST AS DATETIME": taking(1, 2, castDatetime),
};

const CHOICES = {
  IF: taking(3, 3, cases),
  IFNULL: taking(2, 2, coalesce),
  COALESCE: taking(1, MANY, coalesce),
  NULLIF: fixed((a, b) => cases(compare("=", [a], [b]), NOTHING, a)),
  GREATEST: taking(2, MANY, (...args) => extreme("GREATEST", args)),
  LEAST: taking(2, MANY, (...args) => extreme("LEAST", args)),
};

const NUMBERS = {
  ABS: fixed(absolute),
  SIGN: fixed((a) => ({ sql: `sign(${asDouble(a).sql})`, type: INTEGER })),
  ROUND: taking(1, 2, (a, digits) => round("ROUND", "round", a, digits)),
  TRUNCATE: fixed((a, digits) => round("TRUNCATE", "truncate", a, digits)),
  CEIL: fixed((a) => round("CEIL", "ceiling", a)),
  FLOOR: fixed((a) => round("FLOOR", "floor", a)),
  POWER: fixed((a, b) => onDoubles("power", a, b)),
  SQRT: fixed((a) => onDoubles("squareRoot", a)),
  FORMAT: fixed(formatNumber),
};

const TEXTS = {
  CONCAT: taking(1, MANY, concat),
  CONCAT_WS: taking(2, MANY, (separator, ...args) => {
    const list = { sql: `json_array(${args.map((arg) => asText(arg).sql).join(", ")})`, type: TEXT };
    return invoke("joinList", TEXT, list, asText(separator));
  }),
  LOWER: routine("lower", TEXT, [TEXT]),
  UPPER: routine("upper", TEXT, [TEXT]),
  LENGTH: native("octet_length", INTEGER, 1),
  CHAR_LENGTH: native("length", INTEGER, 1),
  TRIM: native("trim", TEXT, 1),
  LTRIM: native("ltrim", TEXT, 1),
  RTRIM: native("rtrim", TEXT, 1),
  REPLACE: routine("replace", TEXT, [TEXT, TEXT, TEXT]),
  SUBSTR: routine("substring", TEXT, [TEXT, INTEGER, INTEGER], 1),
  SUBSTRING_INDEX: routine("substringIndex", TEXT, [TEXT, TEXT, INTEGER]),
  LEFT: routine("left", TEXT, [TEXT, INTEGER]),
  RIGHT: routine("right", TEXT, [TEXT, INTEGER]),
  LOCATE: routine("locate", INTEGER, [TEXT, TEXT, INTEGER], 1),
  INSTR: fixed((text, part) => invoke("locate", INTEGER, asText(part), asText(text))),
  FIND_IN_SET: routine("findInSet", INTEGER, [TEXT, TEXT]),
  LPAD: routine("padLeft", TEXT, [TEXT, INTEGER, TEXT]),
  RPAD: routine("padRight", TEXT, [TEXT, INTEGER, TEXT]),
  REPEAT: routine("repeat", TEXT, [TEXT, INTEGER]),
  REVERSE: routine("reverse", TEXT, [TEXT]),
};

const TIMES = {
  DATE: OPERATORS["CAST AS DATE"],
  YEAR: fixed((a) => timePart(a, "%Y")),
  MONTH: fixed((a) => timePart(a, "%m")),
  DAY: fixed((a) => timePart(a, "%d")),
  HOUR: fixed((a) => timePart(a, "%H")),
  MINUTE: fixed((a) => timePart(a, "%i")),
  SECOND: fixed((a) => timePart(a, "%s")),
  DATE_FORMAT: fixed(formatTime),
  DATEDIFF: fixed((a, b) => timeBetween("DAY", castTime(b, DATE), castTime(a, DATE))),
  TIMESTAMPDIFF: fixed((unit, from, to) => timeBetween(unit.constant ?? "", from, to)),
  FROM_UNIXTIME: taking(1, 2, fromUnixTime),
  UNIX_TIMESTAMP: fixed(toUnixTime),
};

const SYNONYMS = {
  CEILING: NUMBERS.CEIL,
  POW: NUMBERS.POWER,
  NVL: CHOICES.IFNULL,
  ISNULL: OPERATORS["IS NULL"],
  LCASE: TEXTS.LOWER,
  UCASE: TEXTS.UPPER,
  SUBSTRING: TEXTS.SUBSTR,
  MID: TEXTS.SUBSTR,
  CHARACTER_LENGTH: TEXTS.CHAR_LENGTH,
  DAYOFMONTH: TIMES.DAY,
};

export const FUNCTIONS: ReadonlyMap<string, SqlFunction> = new Map(
  Object.entries({ ...OPERATORS, ...CHOICES, ...NUMBERS, ...TEXTS, ...TIMES, ...SYNONYMS }),
);
