interface Order {
  intent?: string;
  identity?: number;
}

/** Any number will do: an agent launches nothing until the root service has given it today's orders. */
export function giveIdentities({ units, tasks }: { units: { order: Order }[]; tasks: Order[] }): void {
  for (const order of [...units.map((unit) => unit.order), ...tasks])
    if (order.intent !== "discard") order.identity ??= 0;
}
