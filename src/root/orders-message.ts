import { hash } from "node:crypto";
import type { RootMessage, UnitsPart } from "../protocol/agent/link.js";
import type { Orders } from "../protocol/agent/orders.js";

const written = (message: RootMessage): string => JSON.stringify(message);

/** `held` is the digest of the units that the agent has: before this message, and after it. */
export function ordersMessage(
  { assignment, ...head }: Orders,
  held: string | undefined,
): { text: string; held: string | undefined } {
  if (!assignment) return { text: written({ type: "orders", orders: head }), held };
  const { units: orders, memo: wholeMemo, ...own } = assignment;
  const { units: memos, ...memo } = wholeMemo;
  // Writing the units is most of what an order costs, so the same text serves the digest and the message.
  const units = JSON.stringify({ orders, memos } satisfies UnitsPart);
  const digest = hash("sha256", units, "base64url");
  const text = written({ type: "assignment", head, rest: { memo, ...own }, digest });
  return { text: digest === held ? text : `${text.slice(0, -1)},"units":${units}}`, held: digest };
}
