import type { ReactNode } from "react";
import type { UnitView } from "../../../src/protocol/views.js";
import { useRights } from "../api/caller.js";
import { CommandButton, ConfirmButton } from "../ui/command-button.js";

interface ServiceButtonsProps {
  /** Like `unit 1001`. */
  readonly subject: string;
  readonly units: readonly UnitView[];
  control(action: "stop" | "start" | "restart"): Promise<unknown>;
}

export function ServiceButtons({ subject, units, control }: ServiceButtonsProps): ReactNode {
  const stopped = units
    .filter((unit) => unit.serviceMb > 0)
    .map(({ state }) => state === "stopped" || state === "stopping");
  if (!useRights().runsWork) return null;
  return (
    <>
      {stopped.includes(true) && <CommandButton label="Start" run={() => control("start")} />}
      {stopped.includes(false) && (
        <>
          <ConfirmButton label="Restart" question={`Restart ${subject}?`} run={() => control("restart")}>
            The service is stopped and started again, on the same data.
          </ConfirmButton>
          <ConfirmButton label="Stop" question={`Stop ${subject}?`} run={() => control("stop")}>
            The service stays down until it is started. Its room and its data are kept.
          </ConfirmButton>
        </>
      )}
    </>
  );
}
