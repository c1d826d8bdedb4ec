import { SqlError, unsupported } from "../errors.js";
import type { Limits } from "../limits.js";
import type { Bound } from "../syntax/tokens.js";
import type { FieldReader } from "./fields.js";

const INTEGER_BYTES: Readonly<Record<number, number>> = { 1: 1, 2: 2, 3: 4, 8: 8, 9: 4, 13: 2 };
const TYPES = {
  oldDecimal: 0,
  float: 4,
  double: 5,
  null: 6,
  timestamp: 7,
  date: 10,
  time: 11,
  datetime: 12,
  decimal: 246,
};
const UNSIGNED_TYPE = 0x8000;
export const NULL_VALUE: Bound = { kind: "null", text: "" };

interface Prepared {
  readonly sql: string;
  readonly placeholders: number;
  /** A client need not repeat them while they stay the same. */
  types: number[];
  readonly sentAhead: Map<number, Buffer[]>;
  aheadBytes: number;
}

function readTime(bytes: Buffer): string {
  const time = Buffer.concat([bytes], 11);
  const [month, day, hour, minute, second] = [...time.subarray(2, 7)].map((part) => String(part).padStart(2, "0"));
  const date = `${String(time.readUInt16LE()).padStart(4, "0")}-${month}-${day}`;
  return `${date} ${hour}:${minute}:${second}.${String(time.readUInt32LE(7)).padStart(6, "0")}`;
}

function readValue(fields: FieldReader, type: number): Bound {
  const code = type & 0xff;
  const width = INTEGER_BYTES[code];
  if (width) {
    const bits = Buffer.concat([fields.bytes(width)], 8).readBigUInt64LE();
    return { kind: "number", text: String(type & UNSIGNED_TYPE ? bits : BigInt.asIntN(width * 8, bits)) };
  }
  if (code === TYPES.float || code === TYPES.double) {
    const value = code === TYPES.float ? fields.bytes(4).readFloatLE() : fields.bytes(8).readDoubleLE();
    if (!Number.isFinite(value)) throw new SqlError("outOfRange", `the bound value ${value} is out of range`);
    return { kind: "number", text: value.toExponential() };
  }
  if (code === TYPES.null) return NULL_VALUE;
  if (code === TYPES.time) throw unsupported("a bound TIME value");
  if ([TYPES.timestamp, TYPES.date, TYPES.datetime].includes(code))
    return { kind: "string", text: readTime(fields.counted()) };
  const text = fields.counted().toString();
  return { kind: code === TYPES.decimal || code === TYPES.oldDecimal ? "number" : "string", text };
}

/** One connection's prepared statements. Each is parsed anew when it runs, with its values in place. */
export class PreparedStatements {
  private readonly byId = new Map<number, Prepared>();
  private lastId = 0;
  private bytes = 0;

  constructor(private readonly limits: Limits) {}

  add(sql: string, placeholders: number): number {
    if (this.byId.size >= this.limits.preparedStatements)
      throw new SqlError("limitReached", "too many prepared statements; close some");
    this.reserve(sql.length);
    this.byId.set(++this.lastId, { sql, placeholders, types: [], sentAhead: new Map(), aheadBytes: 0 });
    return this.lastId;
  }

  close(id: number): void {
    const prepared = this.byId.get(id);
    if (prepared) this.bytes -= prepared.sql.length + prepared.aheadBytes;
    this.byId.delete(id);
  }

  reset(id: number): void {
    const prepared = this.get(id);
    this.bytes -= prepared.aheadBytes;
    prepared.aheadBytes = 0;
    prepared.sentAhead.clear();
  }

  sendAhead(fields: FieldReader): void {
    const [prepared, position, part] = [this.get(fields.integer(4)), fields.integer(2), Buffer.from(fields.rest())];
    // Keeping even an empty part costs something.
    const cost = part.length + 64;
    this.reserve(cost);
    prepared.aheadBytes += cost;
    prepared.sentAhead
      .set(position, prepared.sentAhead.get(position) ?? [])
      .get(position)
      ?.push(part);
  }

  /** Reads the packet that runs a statement. */
  bind(fields: FieldReader): { sql: string; values: Bound[] } {
    const id = fields.integer(4);
    const prepared = this.get(id);
    const { sql, placeholders, sentAhead } = prepared;
    // The kind of cursor, and a count that is always one.
    fields.bytes(5);
    const nulls = fields.bytes((placeholders + 7) >> 3);
    if (placeholders > 0 && fields.integer(1))
      prepared.types = Array.from({ length: placeholders }, () => fields.integer(2));
    const values = prepared.types.map((type, at): Bound => {
      const ahead = sentAhead.get(at);
      if (ahead) return { kind: "string", text: Buffer.concat(ahead).toString() };
      return (nulls[at >> 3] ?? 0) & (1 << (at & 7)) ? NULL_VALUE : readValue(fields, type);
    });
    this.reset(id);
    if (values.length < placeholders)
      throw new SqlError("malformedPacket", "malformed packet: the values have no types");
    return { sql, values };
  }

  private get(id: number): Prepared {
    const prepared = this.byId.get(id);
    if (prepared) return prepared;
    throw new SqlError("unknownStatement", `there is no prepared statement ${id}`);
  }

  private reserve(bytes: number): void {
    if (this.bytes + bytes > this.limits.preparedBytes)
      throw new SqlError("limitReached", "the prepared statements are too large; close some");
    this.bytes += bytes;
  }
}
