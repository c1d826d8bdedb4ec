import { formatDuration, formatSize } from "../../model/quantities.js";
import { counted } from "../../model/text.js";
import { enter, isLive, type ServiceRun, type Turn, tell, type Watch } from "./system-run.js";

/** One failed check may be the monitor command's own fault. */
const MISSES_UNTIL_DOWN = 2;
/** For a daemon that runs outside the start command's tree, or has already died. */
const MISSES_WITHOUT_A_TREE = 4;

/** Runs the monitor command when it is due. Gives its verdict in the turn in which it ends. */
function monitor(turn: Turn, run: ServiceRun, watch: Watch): "alive" | "down" | undefined {
  const { check } = watch;
  if (check === undefined) {
    if (turn.now < watch.nextAt) return undefined;
    watch.check = { id: turn.newId(run.service.name, "monitor"), at: turn.now };
    turn.actions.push({ kind: "launch", id: watch.check.id, role: "monitor", service: run.service });
    return undefined;
  }
  const ending = turn.seen.get(check.id)?.ending;
  if (ending === undefined && turn.now - check.at < turn.timing.monitorTimeoutMs) return undefined;
  const alive = ending?.exitStatus === 0;
  watch.check = undefined;
  watch.misses = alive ? 0 : watch.misses + 1;
  watch.nextAt = turn.now + (alive ? turn.timing.monitorEveryMs : turn.timing.settleMs);
  return alive ? "alive" : "down";
}

function resetWatch(watch: Watch, nextAt: number): void {
  Object.assign(watch, { check: undefined, misses: 0, nextAt });
}

export function begin(turn: Turn, run: ServiceRun, watch: Watch): void {
  const { type, monitor: monitorCommand } = run.service.commands;
  if (type === "daemon" && monitorCommand !== undefined && run.failures === 0) {
    enter(turn, run, "probing");
    resetWatch(watch, turn.now);
    monitor(turn, run, watch);
  } else start(turn, run, watch);
}

function start(turn: Turn, run: ServiceRun, watch: Watch): void {
  enter(turn, run, "starting");
  resetWatch(watch, turn.now + turn.timing.settleMs / 4);
  run.startId = turn.newId(run.service.name, "start");
  turn.actions.push({ kind: "launch", id: run.startId, role: "start", service: run.service });
}

function markRunning(turn: Turn, run: ServiceRun, news: string): void {
  enter(turn, run, "running");
  tell(turn, run, run.alarm ? `${news}; its alarm is cleared` : news);
  if (run.failure !== undefined) run.remark = `restarted after it ${run.failure}`;
  Object.assign(run, { failure: undefined, alarm: undefined, notBefore: undefined });
}

export function stop(turn: Turn, run: ServiceRun, watch: Watch): void {
  const { type, stop: stopCommand } = run.service.commands;
  const mayRun = run.phase !== "probing" && (type === "daemon" || isLive(turn, run.startId));
  enter(turn, run, "stopping");
  resetWatch(watch, turn.now);
  // It is run after a daemon's crash too, to clear the pid file that would block the next start.
  if (stopCommand !== undefined && mayRun) run.stopId = turn.newId(run.service.name, "stop");
  advanceStopping(turn, run);
}

function fail(turn: Turn, run: ServiceRun, watch: Watch, reason: string): void {
  run.failure = reason;
  run.failures++;
  if (run.failures > run.service.retries) {
    run.alarm = true;
    tell(turn, run, `is down: it ${alarmText(run)}`);
  } else tell(turn, run, restartText(run));
  stop(turn, run, watch);
}

export function alarmText({ failure, service }: ServiceRun): string {
  const retry = `tried again every ${formatDuration(service.retryIntervalMs)}`;
  return `${failure}, after ${counted(service.retries, "restart")}; ${retry}`;
}

export function restartText({ failure, failures, service }: ServiceRun): string {
  return `${failure}; restart ${failures} of ${service.retries}`;
}

/** Why the service is certainly down, judging by the start command's tree alone. */
function deathOf(turn: Turn, run: ServiceRun): string | undefined {
  if (run.startId === undefined) return undefined;
  const { type, monitor: monitorCommand } = run.service.commands;
  const sighting = turn.seen.get(run.startId);
  if (sighting === undefined) return "left no record";
  const { ending, commandExitStatus } = sighting;
  if (type === "foreground") return ending?.reason;
  if (commandExitStatus) return `failed to start: its start command exited with status ${commandExitStatus}`;
  if (commandExitStatus === 0 && ending === undefined) run.returnedAt ??= turn.now;
  if (ending === undefined) return undefined;
  // A start command such as `systemctl start` leaves no tree, and only the monitor command can tell.
  const leftTree = run.returnedAt !== undefined && ending.at - run.returnedAt > turn.timing.settleMs;
  return leftTree || monitorCommand === undefined || ending.exitStatus !== 0 ? ending.reason : undefined;
}

function advanceStarting(turn: Turn, run: ServiceRun, watch: Watch): void {
  const { type, monitor: monitorCommand } = run.service.commands;
  const { settleMs, startTimeoutMs } = turn.timing;
  const late = turn.now - run.since >= startTimeoutMs;
  const started = `started with ${formatSize(run.service.memoryMb)}`;
  if (monitorCommand === undefined) {
    const from = type === "daemon" ? run.returnedAt : run.since;
    if (late || (from !== undefined && turn.now - from >= settleMs)) markRunning(turn, run, started);
    return;
  }
  if (isLive(turn, run.startId)) watch.misses = 0;
  const verdict = monitor(turn, run, watch);
  if (verdict === "alive") markRunning(turn, run, started);
  else if (verdict === "down" && (late || watch.misses >= MISSES_WITHOUT_A_TREE)) {
    fail(turn, run, watch, "did not pass its monitor command after starting");
  }
}

function advanceRunning(turn: Turn, run: ServiceRun, watch: Watch): void {
  if (run.failures > 0 && turn.now - run.since >= turn.timing.stableMs) run.failures = 0;
  if (run.service.commands.monitor === undefined) return;
  if (monitor(turn, run, watch) === "down" && watch.misses >= MISSES_UNTIL_DOWN) {
    fail(turn, run, watch, "failed its monitor command");
  }
}

function advanceStopping(turn: Turn, run: ServiceRun): void {
  const { startId, stopId, service } = run;
  if (stopId !== undefined && !turn.seen.has(stopId)) {
    turn.actions.push({ kind: "launch", id: stopId, role: "stop", service });
    return;
  }
  const live = [startId, stopId].filter((id) => isLive(turn, id));
  if (live.length === 0) {
    rest(turn, run);
  } else if (turn.now - run.since >= turn.timing.stopTimeoutMs) {
    run.overdue = true;
    for (const id of live) turn.actions.push({ kind: "kill", id });
  } else if (isLive(turn, startId) && !run.terminated) {
    const stopStatus = stopId === undefined ? 1 : turn.seen.get(stopId)?.ending?.exitStatus;
    if (!stopStatus) return;
    // Nothing has asked it to stop. A signal reaches only the start command, which for a daemon has gone.
    run.terminated = true;
    turn.actions.push({
      kind: turn.seen.get(startId)?.commandExitStatus === undefined ? "terminate" : "kill",
      id: startId,
    });
  }
}

function rest(turn: Turn, run: ServiceRun): void {
  const stopEnding = run.stopId === undefined ? undefined : turn.seen.get(run.stopId)?.ending;
  if (run.overdue) {
    const forced = `did not stop within ${formatDuration(turn.timing.stopTimeoutMs)}, and was killed`;
    tell(turn, run, forced);
    run.remark = `${run.remark}; it ${forced}`;
  }
  if (run.failure === undefined) {
    const stopped = stopEnding?.exitStatus ? `was told to stop, and its stop command ${stopEnding.reason}` : "stopped";
    if (!run.overdue) tell(turn, run, stopped);
  } else if (run.failures > run.service.retries) {
    run.notBefore = turn.now + run.service.retryIntervalMs;
    run.failures = 0;
  } else run.notBefore = turn.now + run.failures * turn.timing.restartPauseMs;
  enter(turn, run, "idle");
  Object.assign(run, { startId: undefined, stopId: undefined, returnedAt: undefined, terminated: undefined });
  run.overdue = undefined;
  if (run.failure !== undefined) run.remark = undefined;
}

/** Takes a service that is not idle as far as what has been seen allows. */
export function advance(turn: Turn, run: ServiceRun, watch: Watch): void {
  if (run.phase === "stopping") advanceStopping(turn, run);
  else if (run.phase === "probing") {
    const verdict = monitor(turn, run, watch);
    if (verdict === "down") start(turn, run, watch);
    if (verdict !== "alive") return;
    markRunning(turn, run, "was already running, so it keeps the memory that it was started with");
    run.remark = "found running; it keeps the memory that it was started with";
  } else if (run.phase === "starting" && run.startId !== undefined && !turn.seen.has(run.startId)) {
    // The last agent saved this launch and died before making it.
    run.since = turn.now;
    turn.actions.push({ kind: "launch", id: run.startId, role: "start", service: run.service });
  } else {
    const death = deathOf(turn, run);
    if (death !== undefined) fail(turn, run, watch, death);
    else if (run.phase === "starting") advanceStarting(turn, run, watch);
    else advanceRunning(turn, run, watch);
  }
}
