import fc from "fast-check";
import { expect, test } from "vitest";
import { NO_RESOURCES } from "../../src/model/resources.js";
import { booksOf } from "../../src/planner/rules/books.js";
import { isBalanced, loadOf, needsBalancing, zoneLoad } from "../../src/planner/rules/load.js";
import { largestFits, place, refusalFor } from "../../src/planner/rules/place.js";

const size = (cpu, gb, more = {}) => ({
  ...NO_RESOURCES,
  milliCpu: cpu * 1000,
  maxMilliCpu: cpu * 1000,
  memoryMb: gb * 1024,
  ...more,
});
const undeclared = { logDiskMb: Number.POSITIVE_INFINITY, dataDiskMb: Number.POSITIVE_INFINITY };
const server = (address, cpu, gb, more = {}) => ({
  address,
  zone: "z1",
  status: "active",
  capacity: size(cpu, gb, undeclared),
  ...more,
});
const unit = (id, on, cpu, gb, more = {}) => ({ id, tenant: `t${id}`, server: on, size: size(cpu, gb), ...more });
const zone = (servers, units) => [...booksOf({ servers, units }).values()];

test("20 of 50 CPU and 100 of 1000 GB weigh 0.8 and 0.2", () => {
  const { weights } = zoneLoad(zone([server("a:1", 50, 1000)], [unit(1, "a:1", 20, 100)]));
  expect(weights.cpu).toBeCloseTo(0.8, 12);
  expect(weights.memory).toBeCloseTo(0.2, 12);
  expect(zoneLoad(zone([server("a:1", 50, 1000)], [])).weights).toEqual({ cpu: 0.5, memory: 0.5 });
});

test("the average is the plain mean over active servers", () => {
  const servers = [server("a:1", 10, 10), server("b:1", 40, 40), server("c:1", 10, 10, { status: "draining" })];
  expect(zoneLoad(zone(servers, [unit(1, "a:1", 8, 8), unit(2, "c:1", 5, 5)])).average).toBeCloseTo(0.4, 12);
});

test("a server on the band's edge neither starts the balancer nor is inside", () => {
  const books = zone([server("a:1", 10, 10), server("b:1", 10, 10)], [unit(1, "a:1", 6, 6), unit(2, "b:1", 5, 5)]);
  expect([needsBalancing(books, 5), isBalanced(books, 5), needsBalancing(books, 4), isBalanced(books, 6)]).toEqual([
    false,
    false,
    true,
    true,
  ]);
});

test("a migrating unit counts on both ends for fit, and at its destination for load", () => {
  const books = zone([server("a:1", 10, 10), server("b:1", 10, 10)], [unit(1, "a:1", 6, 6, { migratingTo: "b:1" })]);
  expect(books.map((book) => loadOf(book, { cpu: 0.5, memory: 0.5 }))).toEqual([0, 0.6]);
  expect(place(books, { size: size(5, 1) })).toBeUndefined();
  expect(place(books, { size: size(1, 1), owner: "tenant t1" })).toBeUndefined();
});

test("placement takes the least loaded server that fits, and ties go by address", () => {
  const servers = [server("127.0.0.10:1", 10, 100), server("127.0.0.2:1", 10, 100), server("127.0.0.1:1", 10, 100)];
  expect(place(zone(servers, [unit(1, "127.0.0.1:1", 1, 1)]), { size: size(1, 1) })?.server.address).toBe(
    "127.0.0.2:1",
  );
  const uneven = zone(servers.slice(1), [unit(1, "127.0.0.1:1", 1, 60), unit(2, "127.0.0.2:1", 5, 10)]);
  expect(place(uneven, { size: size(4, 5) })?.server.address).toBe("127.0.0.2:1");
  expect(place(uneven, { size: size(6, 5) })?.server.address).toBe("127.0.0.1:1");
});

test("a refusal has each server, each rule that it fails, needed and free", () => {
  const servers = [
    server("a:1", 4, 8),
    server("b:1", 4, 8, { capacity: size(4, 8, { maxMilliCpu: 8000, logDiskMb: 10 }) }),
  ];
  const demand = { size: size(2, 6, { maxMilliCpu: 9000, logDiskMb: 20 }), owner: "tenant t1" };
  const [a, b] = refusalFor("z1", zone(servers, [unit(1, "a:1", 3, 4)]), demand).servers;
  expect(a.failed).toEqual([
    { rule: "oneUnitPerServer", owner: "tenant t1" },
    { rule: "cpu", needed: 2000, free: 1000 },
    { rule: "maxCpu", needed: 9000, free: 1000 },
    { rule: "memory", needed: 6144, free: 4096 },
  ]);
  expect(b.failed).toEqual([
    { rule: "maxCpu", needed: 9000, free: 8000 },
    { rule: "logDisk", needed: 20, free: 10 },
  ]);
});

test("the largest size shown is accepted, and one increment more is refused", () => {
  const used = fc.array(fc.tuple(fc.nat(9), fc.nat(63)), { minLength: 1, maxLength: 6 });
  const holds = (fills) => {
    const books = zone(
      fills.map((_, index) => server(`s:${index + 1}`, 10, 64)),
      fills.map(([cpu, gb], index) => unit(index, `s:${index + 1}`, cpu, gb)),
    );
    const fits = (milliCpu, memoryMb) =>
      place(books, { size: { ...NO_RESOURCES, milliCpu, maxMilliCpu: milliCpu, memoryMb } }) !== undefined;
    return largestFits(books, {}).every(
      ({ milliCpu, memoryMb }) =>
        fits(milliCpu, memoryMb) && !fits(milliCpu + 1, memoryMb) && !fits(milliCpu, memoryMb + 1),
    );
  };
  fc.assert(fc.property(used, holds), { seed: 1 });
});
