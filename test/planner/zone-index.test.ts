import fc from "fast-check";
import { expect, test } from "vitest";
import { NO_RESOURCES } from "../../src/model/resources.js";
import { bookOf } from "../../src/planner/rules/books.js";
import { failedRules } from "../../src/planner/rules/fit.js";
import { place } from "../../src/planner/rules/place.js";
import { ZoneIndex } from "../../src/planner/rules/zone-index.js";

const sizeOf = ([cpu, gb]) => ({ ...NO_RESOURCES, milliCpu: cpu * 100, maxMilliCpu: cpu * 100, memoryMb: gb * 1024 });
// Few distinct values, and capacities in proportion, so that loads often tie, some of them only to within rounding.
const size = fc.tuple(fc.nat(3), fc.nat(3)).map(sizeOf);
const capacity = fc.constantFrom([10, 10], [30, 30], [7, 21], [3, 0]).map(sizeOf);
const tenant = fc.constantFrom("a", "b", "c", "d");
const contents = fc.record({
  capacity,
  status: fc.constantFrom("active", "active", "active", "draining", "lost"),
  units: fc.array(fc.record({ tenant, size }), { maxLength: 3 }),
});

function bookAt(address, { units, ...server }) {
  return bookOf(
    { ...server, address, zone: "z1" },
    units.map((unit) => ({ ...unit, server: address })),
  );
}

test("the index chooses what a scan of the zone does, however its servers change", () => {
  const zones = fc.uniqueArray(fc.tuple(fc.nat(120), contents), { selector: ([host]) => host, minLength: 1 });
  const steps = fc.array(fc.record({ which: fc.nat(), contents, size, tenant }), { maxLength: 20, size: "max" });
  const agrees = (servers, changes) => {
    const books = servers.map(([host, held]) => bookAt(`10.0.0.${host}:1`, held));
    const index = new ZoneIndex(books);
    for (const change of changes) {
      const position = change.which % books.length;
      books[position] = bookAt(books[position].server.address, change.contents);
      index.replace(books[position]);
      const demand = { size: change.size, owner: `tenant ${change.tenant}` };
      const chosen = index.leastLoaded((book) => failedRules(book, demand).length === 0);
      expect(chosen).toBe(place(books, demand)?.server.address);
    }
  };
  fc.assert(fc.property(zones, steps, agrees), { seed: 1, numRuns: 500 });
});
