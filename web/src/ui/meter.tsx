import type { ReactNode } from "react";
import { share } from "./format.js";
import { Key } from "./key.js";

interface MeterProps {
  readonly total: number;
  readonly reserved: number;
  readonly used?: number | undefined;
  /** The same in words. */
  readonly children: ReactNode;
}

/** As everywhere, a tint is reserved and a solid colour is used. */
export function Meter({ total, reserved, used = 0, children }: MeterProps): ReactNode {
  return (
    <div className={`meter ${reserved > total ? "over" : ""}`}>
      <div className="meter-words">{children}</div>
      <div className="meter-track">
        <i className="reserved" style={{ width: share(reserved, total) }} />
        <i className="used" style={{ width: share(used, total) }} />
      </div>
    </div>
  );
}

export function ReservedAndUsedKey(): ReactNode {
  return <Key marks={{ reserved: "reserved", used: "used" }} />;
}
