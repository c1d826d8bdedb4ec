// Presses Tab in real shells, on a terminal made by script(1).
import { spawn } from "node:child_process";
import { once } from "node:events";
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { BALLAST, cleanEnvironment, scratchFolder } from "../support/cli.js";
import { requireProgram } from "../support/programs.js";

const SHELLS = {
  bash: { flags: "--norc", setup: "source <(ballast completion bash)" },
  zsh: { flags: "--no-rcs", setup: "bindkey -e; autoload compinit; compinit -u; source <(ballast completion zsh)" },
  fish: { flags: "--no-config", setup: "ballast completion fish | source" },
};

const COMPLETIONS = [
  ["bud", "budget"],
  ["plan fail", "plan failover"],
  ["plan drain --server 10.0.0.1:2882 --max-m", "plan drain --server 10.0.0.1:2882 --max-moves"],
  ["yarn size --scheduler f", "yarn size --scheduler fair"],
  ["schema t", "schema tenants"],
  ["apply my-t", "apply my-tenants.yaml"],
  ["plan balance --out my-t", "plan balance --out my-tenants.yaml"],
];

test.each(Object.entries(SHELLS))("%s completes commands, flags, choices and files", async (name, { flags, setup }) => {
  const folder = scratchFolder();
  symlinkSync(BALLAST, join(folder, "ballast"));
  writeFileSync(join(folder, "my-tenants.yaml"), "");
  const env = cleanEnvironment({ HOME: folder, PATH: `${folder}:${process.env.PATH}`, TERM: "vt100" });
  const command = `${requireProgram(name, name)} ${flags}`;
  const terminal = spawn(requireProgram("script", "bsdutils"), ["-qc", command, "/dev/null"], { cwd: folder, env });
  const closed = once(terminal, "close");
  onTestFinished(async () => {
    terminal.stdin.end();
    await closed;
  });
  let screen = "";
  terminal.stdout.on("data", (text) => {
    screen += text;
  });
  const type = async (keys: string, answer: string) => {
    terminal.stdin.write(`${keys}\n`);
    await expect.poll(() => screen).toContain(answer);
  };

  await type(`${setup}; printf '%s-' is ready`, "is-ready-");
  for (const [typed, completed] of COMPLETIONS) {
    // Ctrl-A goes to the start of the line, which is then printed and not run.
    await type(`ballast ${typed}\t\x01printf '%s|' `, `ballast|${completed!.replaceAll(" ", "|")}|`);
  }
});
