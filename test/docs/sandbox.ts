// Runs a page's commands where they can reach only loopback, and change only a file system that is thrown away.
import { execFile } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parse } from "unbash";
import { BALLAST } from "../support/cli.js";
import { IS_ROOT } from "../support/examples.js";
import { requireProgram } from "../support/programs.js";
import { CHECKOUT, type Step } from "./pages.js";

const HOME = "/home/reader";
/** What an agent needs to run tenants as other users, each with its own view. Root keeps no other. */
const POWERS_OVER_USERS = ["SETUID", "SETGID", "CHOWN", "FOWNER", "DAC_OVERRIDE", "KILL", "SYS_PTRACE", "SYS_ADMIN"];
const PATIENCE_MS = 110_000;

/** The prelude sends daemons to the background itself, so that it can wait until they are ready. */
function withChecks(block: string) {
  let text = block;
  for (const { pos, end, command, background } of parse(block).commands.toReversed()) {
    const [before, after] = [text.slice(0, command.end), text.slice(end)];
    const status = /^[ \t]*#.*\bexits (\d+)/.exec(after)?.[1];
    if (status) text = `${before} && status=0 || status=$?; expect_status $status ${status}${after}`;
    else if (background && /\bballast (up|root|agent|gateway)\b/.test(block.slice(pos, end))) text = before + after;
  }
  return text;
}

function shellOf(step: Step) {
  if (step.kind === "run" || step.kind === "setup") return withChecks(step.text);
  if (step.kind !== "file") return "";
  return `install -D -m 755 /dev/stdin '${step.name}' <<'END_OF_SHOWN_FILE'\n${step.text}\nEND_OF_SHOWN_FILE`;
}

function scriptOf(steps: Step[]) {
  const first = steps.find((step) => step.kind === "run");
  const startsItsOwn = /^(\s*#.*\n)*ballast (up|root)\b/.test(first?.text ?? "");
  const needsCluster = !startsItsOwn && !steps.some(({ kind }) => kind === "no example cluster");
  const prelude = readFileSync(new URL("prelude.sh", import.meta.url), "utf8");
  return [prelude, needsCluster ? "start_example_cluster" : "", ...steps.map(shellOf)].join("\n");
}

function bubblewrapFlags() {
  const nodeFolder = dirname(process.execPath);
  const shown = ["/usr", "/bin", "/sbin", "/lib", "/lib64", dirname(nodeFolder), CHECKOUT].filter(existsSync);
  const path = ["/bin-for-docs", nodeFolder, "/usr/bin", "/usr/sbin"].join(":");
  // /etc is a folder of links, so that a page can add to it.
  const links = readdirSync("/etc").filter((name) => name !== "hadoop" && name !== "ballast");
  return [
    ["--unshare-net", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--die-with-parent", "--new-session"],
    ["--cap-drop", "ALL", ...(IS_ROOT ? POWERS_OVER_USERS.flatMap((power) => ["--cap-add", `CAP_${power}`]) : [])],
    ["--dev", "/dev", "--proc", "/proc", "--perms", "1777", "--tmpfs", "/tmp"],
    ...["/etc", "/var/lib", "/home", HOME].map((folder) => ["--dir", folder]),
    ...shown.map((folder) => ["--ro-bind", folder, folder]),
    ["--ro-bind", "/etc", "/etc-of-machine"],
    ...links.map((name) => ["--symlink", join("/etc-of-machine", name), join("/etc", name)]),
    ["--symlink", BALLAST, "/bin-for-docs/ballast"],
    ["--symlink", CHECKOUT, join(HOME, "node_modules/ballast")],
    ["--chdir", HOME, "--clearenv"],
    ...Object.entries({ PATH: path, HOME, CHECKOUT, LANG: "C.UTF-8" }).map((pair) => ["--setenv", ...pair]),
  ].flat();
}

/** Whatever is left running ends with the sandbox. */
export function runSteps(steps: Step[]) {
  const args = [...bubblewrapFlags(), "bash", "-c", `exec 2>&1 </dev/null\n${scriptOf(steps)}`];
  return new Promise<{ passed: boolean; output: string }>((resolve) =>
    execFile(requireProgram("bwrap", "bubblewrap"), args, { timeout: PATIENCE_MS }, (error, stdout, stderr) =>
      resolve({ passed: !error, output: stdout + stderr }),
    ),
  );
}
