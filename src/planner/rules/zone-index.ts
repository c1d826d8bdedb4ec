import { sortByAddress } from "../../model/address-order.js";
import type { ServerBook } from "./fit.js";
import { fill, weightsOf } from "./load.js";
import { TIE } from "./place.js";

/** A zone's loads, kept from one placement to the next. It chooses as `place` does, at a few nanoseconds a server. */
export class ZoneIndex {
  /** In order of address, so that the first of equals wins. */
  private readonly books: ServerBook[];
  private readonly positions: Map<string, number>;
  private readonly cpuFills: Float64Array;
  private readonly memoryFills: Float64Array;
  /** Whole numbers, so that adding and taking away leaves no rounding behind. */
  private readonly total = { usedCpu: 0, cpu: 0, usedMemory: 0, memory: 0 };

  constructor(zone: readonly ServerBook[]) {
    this.books = sortByAddress(zone, (book) => book.server.address);
    this.positions = new Map(this.books.map((book, position) => [book.server.address, position]));
    this.cpuFills = new Float64Array(zone.length);
    this.memoryFills = new Float64Array(zone.length);
    for (const [position, book] of this.books.entries()) this.enter(position, book);
  }

  /** Takes the new book of a server that it has. */
  replace(book: ServerBook): void {
    const position = this.positions.get(book.server.address)!;
    this.count(this.books[position]!, -1);
    this.enter(position, book);
  }

  /** Asking whether a unit fits costs more than a scan, and it mostly fits on the least-loaded server of all. */
  leastLoaded(fits: (book: ServerBook) => boolean): string | undefined {
    const first = this.scan(() => true);
    return (first && fits(first) ? first : this.scan(fits))?.server.address;
  }

  private scan(fits: (book: ServerBook) => boolean): ServerBook | undefined {
    const { books, cpuFills, memoryFills, total } = this;
    const { cpu, memory } = weightsOf(fill(total.usedCpu, total.cpu), fill(total.usedMemory, total.memory));
    let best: ServerBook | undefined;
    let loadToBeat = Number.POSITIVE_INFINITY;
    for (let position = 0; position < books.length; position += 1) {
      const load = cpu * cpuFills[position]! + memory * memoryFills[position]!;
      if (load >= loadToBeat || !fits(books[position]!)) continue;
      best = books[position];
      loadToBeat = load - TIE;
    }
    return best;
  }

  private enter(position: number, book: ServerBook): void {
    const { settled, server } = book;
    this.books[position] = book;
    this.cpuFills[position] = fill(settled.milliCpu, server.capacity.milliCpu);
    this.memoryFills[position] = fill(settled.memoryMb, server.capacity.memoryMb);
    this.count(book, 1);
  }

  private count({ server, settled }: ServerBook, sign: 1 | -1): void {
    if (server.status !== "active") return;
    this.total.usedCpu += sign * settled.milliCpu;
    this.total.cpu += sign * server.capacity.milliCpu;
    this.total.usedMemory += sign * settled.memoryMb;
    this.total.memory += sign * server.capacity.memoryMb;
  }
}
