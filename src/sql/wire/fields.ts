// The MySQL protocol's integers and strings. All are little-endian.
import { SqlError } from "../errors.js";

const LENGTH_BYTES: Readonly<Record<number, number>> = { 252: 2, 253: 3, 254: 8 };

export function integer(value: number, bytes: number): Buffer {
  const buffer = Buffer.alloc(bytes);
  buffer.writeUIntLE(value, 0, Math.min(6, bytes));
  return buffer;
}

export function length(value: number): Buffer {
  if (value < 251) return Buffer.of(value);
  const [marker, bytes] = value < 2 ** 16 ? [252, 2] : value < 2 ** 24 ? [253, 3] : [254, 8];
  return Buffer.concat([Buffer.of(marker), integer(value, bytes)]);
}

export function counted(text: string): Buffer {
  const bytes = Buffer.from(text);
  return Buffer.concat([length(bytes.length), bytes]);
}

export function terminated(text: string): Buffer {
  return Buffer.from(`${text}\0`);
}

export class FieldReader {
  constructor(private remaining: Buffer) {}

  bytes(count: number): Buffer {
    if (count > this.remaining.length) throw new SqlError("malformedPacket", "malformed packet: it ends too soon");
    const taken = this.remaining.subarray(0, count);
    this.remaining = this.remaining.subarray(count);
    return taken;
  }

  integer(bytes: number): number {
    return this.bytes(bytes).reduceRight((sum, byte) => sum * 256 + byte, 0);
  }

  counted(): Buffer {
    const first = this.integer(1);
    return this.bytes(first in LENGTH_BYTES ? this.integer(LENGTH_BYTES[first] ?? 0) : first);
  }

  /** Some clients leave the last terminator out. */
  terminated(): string {
    const end = this.remaining.indexOf(0);
    return (end < 0 ? this.rest() : this.bytes(end + 1).subarray(0, end)).toString();
  }

  rest(): Buffer {
    return this.bytes(this.remaining.length);
  }
}
