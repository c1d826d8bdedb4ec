import { expect, test } from "vitest";
import { eventSentence } from "../../web/src/ui/format.js";

test.each([
  ["moved unit 1001 of acme", "Moved unit 1001 of acme"],
  ["acme has no room", "acme has no room"],
  ["admin:console-9 signed in", "admin:console-9 signed in"],
  ["collector: it exited", "collector: it exited"],
  ["db:2882 joined zone z1", "db:2882 joined zone z1"],
])("a capital never changes a name: %s", (message, shown) => {
  expect(eventSentence({ message, tenant: "acme" })).toBe(shown);
});
