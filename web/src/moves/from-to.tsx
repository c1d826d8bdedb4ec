import type { ReactNode } from "react";
import { Icon } from "../ui/icon.js";
import { ServerLink } from "../ui/links.js";

export function FromTo({ from, to }: { from: string; to: string }): ReactNode {
  return (
    <span className="from-to">
      <ServerLink address={from} />
      <Icon name="arrow" />
      <span className="unseen">to</span>
      <ServerLink address={to} />
    </span>
  );
}
