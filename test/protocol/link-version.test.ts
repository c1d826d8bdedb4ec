import { hash } from "node:crypto";
import { expect, test } from "vitest";
import { z } from "zod";
import { agentMessageSchema, LINK_VERSION, rootMessageSchema } from "../../src/protocol/agent/link.js";

/** A released version's digest never changes: agents of that version would drop the keys that they do not know. */
const DIGESTS = { 2: "6581d0b96e50917d" };

test("the agents' messages change only together with their version", () => {
  const shapes = [rootMessageSchema, agentMessageSchema].map((schema) =>
    z.toJSONSchema(schema, { io: "input", unrepresentable: "any" }),
  );
  const withoutProse = JSON.stringify(shapes, (key, value) => (key === "description" ? undefined : value));
  expect(hash("sha256", withoutProse).slice(0, 16)).toBe(DIGESTS[LINK_VERSION]);
});
