import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { compareAddresses, parseAddress } from "../../src/model/address.js";
import { formatDuration, formatSize, parseDurationMs, parseMilliCpu, parseSizeMb } from "../../src/model/quantities.js";
import { printable } from "../../src/model/text.js";
import { isWithin, parseWindow } from "../../src/model/window.js";

describe("sizes", () => {
  test.each([
    ["512M", 512],
    ["1.5 GiB", 1536],
    ["2g", 2048],
    [" 3 MB ", 3],
    ["1Ti", 1024 * 1024],
    ["1025k", 2],
    ["0", 0],
  ])("%s is %i MiB", (text, sizeMb) => expect(parseSizeMb(text)).toBe(sizeMb));

  test.each([
    [100, "100 has no unit; write 100M for mebibytes or 100G for gibibytes"],
    ["-1G", "is negative"],
    ["1,5G", "has a comma"],
    ["4 gigs", "unknown unit"],
    ["", "is not a size"],
    ["1e3M", "is not a size"],
    ["9999P", "above the limit"],
  ])("%s is refused", (text, cause) => expect(() => parseSizeMb(text)).toThrow(cause));

  test("a formatted size or duration reads back unchanged", () => {
    const amounts = fc.tuple(fc.nat(5000), fc.constantFrom(1, 256, 1000, 1024, 60_000, 2 ** 20)).map(([a, b]) => a * b);
    const roundTrips = (amount) =>
      parseSizeMb(formatSize(amount)) === amount && parseDurationMs(formatDuration(amount)) === amount;
    fc.assert(fc.property(amounts, roundTrips), { seed: 1 });
  });
});

test("cores are exact thousandths", () => {
  expect([1.1, "0.001", "64"].map(parseMilliCpu)).toEqual([1100, 1, 64_000]);
  expect(() => parseMilliCpu("500m")).toThrow("is not a number of cores");
  expect(() => parseMilliCpu("0.0001")).toThrow("under the smallest share");
});

test("addresses have one spelling, and sort by their numbers", () => {
  expect(parseAddress(" DB-1.Example:02882 ")).toBe("db-1.example:2882");
  expect(parseAddress("[::1]:2882")).toBe("[::1]:2882");
  for (const bad of ["127.0.0.1", "127.0.0.1:0", "127.0.0.1:70000", "a b:1"])
    expect(() => parseAddress(bad)).toThrow("ip:port");
  expect(["127.0.0.10:1", "127.0.0.2:10", "127.0.0.2:9"].sort(compareAddresses)).toEqual([
    "127.0.0.2:9",
    "127.0.0.2:10",
    "127.0.0.10:1",
  ]);
});

test("a window may run over midnight, in its own time zone", () => {
  const window = parseWindow("22:00-06:00 Asia/Tokyo")!;
  const atUtc = (hour, minute = 0) => isWithin(window, Date.UTC(2030, 0, 1, hour, minute));
  expect([atUtc(12, 59), atUtc(13), atUtc(20, 59), atUtc(21)]).toEqual([false, true, true, false]);
  expect(() => parseWindow("22:00-06:00")).toThrow("is not a window");
  expect(() => parseWindow("22:00-06:00 Mars/Olympus")).toThrow("is not a time zone");
});

test("control characters cannot steer a terminal", () => {
  expect(printable("a\u001b[2Jb\r\n\tc")).toBe("a\\x1b[2Jb\\x0d\n\tc");
});
