// The entry point of an engine process. It ends when the root service closes the channel, or goes away.
import { on } from "node:events";
import { sqlErrorOf } from "../errors.js";
import type { Order, Report } from "./contract.js";
import { ViewDatabase } from "./database.js";
import { Sqlite } from "./sqlite.js";

function report(message: Report): void {
  process.send?.(message);
}

// Ctrl-C reaches the whole process group, and the root service ends its engines in good order.
process.on("SIGINT", () => undefined);
const orders = on(process, "message") as AsyncIterable<[Order]>;
const database = new ViewDatabase(await Sqlite.open(Number(process.argv[2])));
process.on("disconnect", () => process.exit());

for await (const [order] of orders) {
  try {
    if (order.kind === "define") database.define(order);
    else if (order.kind === "load") database.load(order);
    else report({ kind: "done", columns: database.run(order, (json) => report({ kind: "rows", json })) });
  } catch (error) {
    const { number, message } = sqlErrorOf(error);
    report({ kind: "failed", number, message });
    if (order.kind !== "run") break;
  }
}
