import type { ClusterUnit } from "../../../model/cluster.js";
import type { LargestFit } from "../../../model/refusal.js";
import { addResources } from "../../../model/resources.js";
import { booksOf } from "../../rules/books.js";
import type { Demand } from "../../rules/fit.js";
import { largestFits } from "../../rules/place.js";
import type { Zone } from "../../rules/zones.js";

/** The size that all of these places can take, named for the one that limits `field`. */
function commonTo(rooms: readonly LargestFit[], field: "memoryMb" | "milliCpu"): LargestFit {
  return rooms.reduce((a, b) => ({
    server: b[field] < a[field] ? b.server : a.server,
    milliCpu: Math.min(a.milliCpu, b.milliCpu),
    memoryMb: Math.min(a.memoryMb, b.memoryMb),
  }));
}

/**
 * The most memory, and the most CPU, with which the same request would be accepted now: `count` units in every zone.
 * Where the log disk follows the memory, as `logDiskPerMemory` says, it limits the memory too.
 */
export function largestNew(
  zones: readonly Zone[],
  demand: Demand,
  count: number,
  logDiskPerMemory: number,
): LargestFit[] {
  const roomsByZone = zones.map((zone) =>
    [...booksOf(zone).values()].flatMap((book) => {
      const freeLogMb = Math.max(0, book.server.capacity.logDiskMb - book.used.logDiskMb);
      const whenFixed = freeLogMb < demand.size.logDiskMb ? 0 : Infinity;
      const mostMb = logDiskPerMemory > 0 ? Math.floor(freeLogMb / logDiskPerMemory) : whenFixed;
      return mostMb > 0
        ? largestFits([book], demand).map((fit) => ({ ...fit, memoryMb: Math.min(fit.memoryMb, mostMb) }))
        : [];
    }),
  );
  if (roomsByZone.some((rooms) => rooms.length < count)) return [];
  const most = (field: "memoryMb" | "milliCpu", other: "memoryMb" | "milliCpu"): LargestFit =>
    commonTo(
      roomsByZone.flatMap((rooms) =>
        rooms.toSorted((a, b) => b[field] - a[field] || b[other] - a[other]).slice(0, count),
      ),
      field,
    );
  const [byMemory, byCpu] = [most("memoryMb", "milliCpu"), most("milliCpu", "memoryMb")];
  return byCpu.milliCpu > byMemory.milliCpu ? [byMemory, byCpu] : [byMemory];
}

/** The largest size that all of a tenant's units could take where they are. */
export function largestGrown(zones: readonly Zone[], isGrowing: (unit: ClusterUnit) => boolean): LargestFit[] {
  const rooms = zones.flatMap((zone) => {
    const books = booksOf(zone);
    return zone.units.filter(isGrowing).flatMap((unit) => {
      const book = books.get(unit.server);
      if (!book) return [];
      const room = addResources(addResources(book.server.capacity, book.used, -1), unit.size);
      const milliCpu = Math.max(unit.size.milliCpu, Math.min(room.milliCpu, room.maxMilliCpu));
      return [{ server: unit.server, milliCpu, memoryMb: Math.max(unit.size.memoryMb, room.memoryMb) }];
    });
  });
  return [commonTo(rooms, "memoryMb")];
}
