import { createContext, type ReactNode, useContext } from "react";
import { formatSize } from "../../../src/model/quantities.js";
import { counted } from "../../../src/model/text.js";
import type { ServerView, UnitView } from "../../../src/protocol/api/views.js";
import { useLive } from "../api/hooks.js";
import { UNIT_TONES, unitStateOf } from "../ui/tones.js";

const CHIPS_SHOWN = 5;

const ShownUnits = createContext<readonly UnitView[]>([]);

/** Reads the units of just the servers on screen. */
export function UnitsOfServers({
  servers,
  children,
}: {
  servers: readonly ServerView[];
  children: ReactNode;
}): ReactNode {
  const { data } = useLive("units", { server: servers.map(({ address }) => address).join(",") }, { smooth: true });
  return <ShownUnits value={data?.units ?? []}>{children}</ShownUnits>;
}

function isCalm({ state }: UnitView): boolean {
  return state === "running" || state === "reserved";
}

/** Those that need a look come first, and then the largest. */
export function UnitChips({ server: { address, units: count } }: { server: ServerView }): ReactNode {
  const units = useContext(ShownUnits)
    .filter((unit) => unit.server === address)
    .sort((a, b) => Number(isCalm(a)) - Number(isCalm(b)) || b.memoryMb - a.memoryMb)
    .slice(0, count > CHIPS_SHOWN ? CHIPS_SHOWN - 1 : CHIPS_SHOWN);
  if (count === 0) return <span className="muted">None</span>;
  return (
    <div className="chips">
      {units.map((unit) => (
        <a
          key={unit.id}
          className={`chip ${isCalm(unit) ? "" : UNIT_TONES[unit.state]}`}
          href={`#/units/${unit.id}`}
          title={`Unit ${unit.id}: ${unit.cpu} CPU / ${formatSize(unit.memoryMb)}, ${unit.state}`}
        >
          {unit.tenant ?? unit.pool}
          {!isCalm(unit) && ` · ${unitStateOf(unit)}`}
        </a>
      ))}
      {count > units.length && (
        <a className="chip more" href={`#/servers/${address}`}>
          {units.length > 0 ? `${count - units.length} more` : counted(count, "unit")}
        </a>
      )}
    </div>
  );
}
