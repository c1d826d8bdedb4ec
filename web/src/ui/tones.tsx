// What each state is called, and its colour.
import type { ReactNode } from "react";
import type { ServerView, TaskView, UnitView } from "../../../src/protocol/api/views.js";
import { capitalised } from "./format.js";
import { Badge, type Tone } from "./notice.js";

const SERVER_TONES: Record<ServerView["status"], Tone> = {
  active: "good",
  draining: "busy",
  maintenance: "warn",
  blocked: "bad",
  inactive: "bad",
  lost: "bad",
};

export const UNIT_TONES: Record<UnitView["state"], Tone> = {
  reserved: "plain",
  creating: "busy",
  starting: "busy",
  running: "good",
  failing: "bad",
  stopping: "busy",
  stopped: "warn",
  migrating: "busy",
  unreachable: "bad",
  dataMissing: "bad",
};

export function serverStateOf({ status, drain }: Pick<ServerView, "status" | "drain">): string {
  if (status !== "draining" || drain === undefined) return status;
  return { moving: "draining", stuck: "drain stuck", done: "drained" }[drain];
}

export function ServerBadge({ server }: { server: Pick<ServerView, "status" | "drain"> }): ReactNode {
  const settled = server.status === "draining" && server.drain !== undefined && server.drain !== "moving";
  const tone = settled ? (server.drain === "stuck" ? "warn" : "plain") : SERVER_TONES[server.status];
  return <Badge tone={tone}>{capitalised(serverStateOf(server))}</Badge>;
}

export function unitStateOf({ state }: UnitView): string {
  return state === "dataMissing" ? "data missing" : state;
}

export function UnitBadge({ unit }: { unit: UnitView }): ReactNode {
  return <Badge tone={UNIT_TONES[unit.state]}>{capitalised(unitStateOf(unit))}</Badge>;
}

export function TaskBadge({ task: { state, ending, silentSince } }: { task: TaskView }): ReactNode {
  if (!ending && silentSince !== undefined) return <Badge tone="bad">Unreachable</Badge>;
  if (!ending) return <Badge tone={state === "running" ? "busy" : "plain"}>{capitalised(state)}</Badge>;
  if (ending.cause === "memory") return <Badge tone="bad">Killed for memory</Badge>;
  if (ending.forced) return <Badge tone="bad">Killed by force</Badge>;
  if (ending.exitStatus === 0) return <Badge tone="good">Succeeded</Badge>;
  const words = { exit: `Exit ${ending.exitStatus}`, signal: "Stopped", launch: "Never started", lost: "Lost" };
  return <Badge tone="warn">{words[ending.cause]}</Badge>;
}
