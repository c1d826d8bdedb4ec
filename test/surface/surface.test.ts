import { describe, expect, test } from "vitest";
import { compareListings, parseListing } from "../../scripts/surface/listing.js";
import { surveySurface } from "../../scripts/surface/surface.js";

describe("the library, routes, commands and files", async () => {
  const { breaks, additions } = await surveySurface();

  test("break nothing that surface.txt lists", () => {
    expect(breaks, "BREAKING CHANGE: callers rely on these, so put them back").toEqual([]);
  });

  test("are all listed in surface.txt", () => {
    expect(additions, "These break nothing. If they are to stay for ever, run `npm run surface`").toEqual([]);
  });
});

describe("a change", () => {
  const before = [
    "POST /x takes: object",
    "POST /x takes id: number",
    'POST /x takes mode: "a" | "b" | absent',
    "POST /x gives: object",
    'POST /x gives state: "on" | "off"',
    "POST /x gives note: string | absent",
    "",
  ].join("\n");
  const compare = (from: string, to: string) =>
    compareListings(parseListing(before), parseListing(from ? before.replace(from, to) : before + to));

  test.each([
    ["POST /x takes id: number\n", "", "POST /x takes id: is gone"],
    ['"b" | absent', '"b"', "POST /x takes mode: is now required"],
    ['"a" | "b"', '"a"', 'POST /x takes mode: has lost "b"'],
    ["id: number", "id: string", "POST /x takes id: has lost number"],
    ["", "POST /x takes more: string", "POST /x takes more: is new, and required"],
    ['"off"', '"off" | absent', "POST /x gives state: may now be absent"],
    ["note: string", "note: number", "POST /x gives note: may now be number"],
  ])("from %j to %j is a break", (from, to, message) => {
    expect(compare(from, to)).toEqual({ breaks: [message], additions: [] });
  });

  test.each([
    ["id: number", "id: number | absent"],
    ["", "POST /x takes more: string | absent"],
    ["", "POST /x gives more: string"],
    ["", "POST /y takes: object\nPOST /y takes id: number"],
    ['"off"', '"off" | "idle"'],
    ["string | absent", "string"],
  ])("from %j to %j is an addition", (from, to) => {
    expect(compare(from, to)).toEqual({ breaks: [], additions: expect.arrayContaining([expect.any(String)]) });
  });
});
