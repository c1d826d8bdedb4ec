import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, fchownSync, openSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { WorkloadSpec } from "./contract.js";
import { asUser, type Host } from "./host.js";
import type { UnixUser } from "./users.js";

/**
 * Descriptors: 0 is the gate, 1 and 2 the journal, 3 and 4 the logs. It runs in the machine's /proc, which stays its
 * folder when the namespace's is mounted on top, so `self/stat` gives pids as the agent sees them.
 */
const SCRIPT = `# Ballast's workload wrapper. The agent rewrites this file when it starts.
note() {
  read -r stat <self/stat
  set -- "$1" "\${stat%% *}" \${stat##*) }
  echo "{\\"$1\\":{\\"pid\\":$2,\\"startTicks\\":\${22}}}"
}

if [ "$1" = start ]; then
  # The gate opens when the agent closes it, or dies. Go on only if the launch was recorded by then.
  read -r _
  read -r launch <"$JOURNAL" || exit
  case $launch in "{\\"wrapper\\":{\\"pid\\":$$,"*) ;; *) exit ;; esac
  exec </dev/null
  [ -z "$ISOLATE" ] || eval "exec $ISOLATE"' /bin/sh "$0" init "$2"'
fi

trap : HUP INT TERM
note init
# In the foreground, because a background job would ignore SIGINT and SIGQUIT.
(
  [ -z "$CGROUP" ] || echo 0 >"$CGROUP/cgroup.procs" || exit
  # An agent that is shielded from the kernel's OOM killer must not pass that on.
  read -r shield <self/oom_score_adj
  [ "$shield" -ge 0 ] || echo 0 >self/oom_score_adj
  note main || exit
  exec >&3 2>&4 3>&- 4>&-
  eval "exec $RUN"
)
status=$?
echo "{\\"exitStatus\\":$status}"
exec 2>/dev/null
[ -z "$HOLD" ] || (note holder; exec "$HOLD" 2147483647)
exit $status
`;

export interface WrapperPlan {
  readonly spec: WorkloadSpec;
  readonly journalPath: string;
  readonly logPaths: readonly string[];
  /** Absent: the agent's own. */
  readonly user?: UnixUser;
  /** Given when there is to be no PID namespace. */
  readonly mark?: number;
  readonly cgroup?: string;
}

/** Replaced by renaming, because running wrappers still read the old file. */
export function installWrapper(folder: string): string {
  const path = join(folder, "wrapper.sh");
  writeFileSync(`${path}.new`, SCRIPT, { mode: 0o600 });
  renameSync(`${path}.new`, path);
  return path;
}

/**
 * The command and its environment travel in numbered variables, and the shell evaluates only references to those.
 * So no text is interpreted, no value shows in a process list, and a tenant's LD_PRELOAD reaches nothing privileged.
 */
function wrapperEnvironment(host: Host, { spec, journalPath, user, mark, cgroup }: WrapperPlan): NodeJS.ProcessEnv {
  const variables: Record<string, string> = {};
  let count = 0;
  const carry = (text: string): string => {
    const name = `V${count++}`;
    variables[name] = text;
    return `\${${name}}`;
  };
  const references = (words: readonly string[]): string => words.map((word) => `"${carry(word)}"`).join(" ");
  const assignments = Object.entries(spec.env).map(([name, value]) => carry(`${name}=${value}`));
  const RUN = references([
    ...(mark === undefined ? [] : [host.tools.prlimit, `--locks=${mark}:`]),
    ...(user ? asUser(host, user) : []),
    ...[host.tools.env, "--default-signal", `--chdir=${spec.cwd}`, "-S", `-i -- ${assignments.join(" ")}`],
    // In a session of its own, the command's `kill 0` does not reach the wrapper.
    ...[host.tools.setsid, "--", ...spec.command],
  ]);
  const ISOLATE = references(mark === undefined ? (host.isolation ?? []) : []);
  const HOLD = spec.daemon && ISOLATE ? host.tools.sleep : "";
  return { ...variables, RUN, ISOLATE, HOLD, JOURNAL: journalPath, CGROUP: cgroup ?? "" };
}

/** The wrapper waits until its stdin is closed. */
export function spawnWrapper(host: Host, script: string, plan: WrapperPlan): ChildProcess {
  const descriptors: number[] = [];
  try {
    for (const path of [plan.journalPath, ...plan.logPaths]) descriptors.push(openSync(path, "a", 0o600));
    const [journal, ...logs] = descriptors;
    // Programs that log to /dev/stdout open the file again, as their own user.
    if (plan.user) for (const log of logs) fchownSync(log, plan.user.uid, plan.user.gid);
    return spawn("/bin/sh", [script, "start", plan.spec.id], {
      cwd: "/proc",
      env: wrapperEnvironment(host, plan),
      detached: true,
      stdio: ["pipe", journal, journal, ...logs],
    });
  } finally {
    for (const descriptor of descriptors) closeSync(descriptor);
  }
}
