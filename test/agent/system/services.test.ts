import { execFileSync, spawn } from "node:child_process";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { readNode } from "../../../src/agent/system/node.js";
import { startSystemServices } from "../../../src/agent/system/services.js";
import { openWorkloads } from "../../../src/agent/workload/workloads.js";
import { folderWith, writeFiles } from "../../advisors/hadoop/support.js";
import { scratchFolder } from "../../support/cli.js";

const QUICK = { settleMs: 200, monitorEveryMs: 200, restartPauseMs: 20 };

/** Each script notes what happens to it in `history`. */
const SCRIPTS = {
  "serve.sh": `trap 'echo "stop $1" >>history; exit' TERM
echo "start $*" >>history
while :; do sleep 0.1; done`,
  "init.sh": `case $1 in
start) setsid sh serve.sh "$2" "$MEMORY_MB" & echo $! >"$2.pid" ;;
stop) kill "$(cat "$2.pid")"; rm -f "$2.pid" ;;
status) test ! -e sick -a -e "$2.pid" && grep -qs serve.sh "/proc/$(cat "$2.pid")/cmdline" ;;
esac`,
};

function foreground(
  name: string,
  { after = "", sizeMb = 100, start = `exec sh serve.sh ${name} \${MEMORY_MB}`, more = "" } = {},
) {
  return {
    [`conf.d/warden.${name}.conf`]: `services=${name}:all:${after}\nservice.command.start=${start}\nservice.heapsize.min=${sizeMb}\n${more}`,
  };
}

function daemon(name: string, { after = "", more = "" } = {}) {
  const commands = `service.command.type=BACKGROUND\nservice.command.stop=sh init.sh stop ${name}\nservice.command.monitorcommand=sh init.sh status ${name}\n`;
  return foreground(name, { after, start: `sh init.sh start ${name}`, more: commands + more });
}

function isAlive(pid: number) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8") !== "";
  } catch {
    return false;
  }
}

/** A machine whose agent can be closed and opened again. Whatever is left running is killed with the test. */
function machine(files: Record<string, string>, conf = folderWith({ ...SCRIPTS, ...files })) {
  const data = scratchFolder();
  const messages: string[] = [];
  let current: Awaited<ReturnType<typeof open>> | undefined;
  async function open(timing = {}) {
    current?.close();
    const { services } = await readNode({ confFolder: conf, physicalMb: 8192, hostsRoot: false });
    const workloads = await openWorkloads(join(data, "workloads"), {
      ended: (id, ending) => system.ended(id, ending),
      nearLimit() {},
    });
    const changed = vi.fn();
    const log = (message: string) => messages.push(message);
    const system = startSystemServices({
      services,
      workloads,
      folder: join(data, "system"),
      changed,
      log,
      timing: { ...QUICK, ...timing },
    });
    const status = (name: string) => system.statuses().find((status) => status.name === name);
    const agent = {
      system,
      workloads,
      changed,
      status,
      reach: (name: string, state: string) => expect.poll(() => status(name)?.state).toBe(state),
      close() {
        system.close();
        workloads.close();
      },
    };
    current = agent;
    return agent;
  }
  onTestFinished(async () => {
    current?.close();
    const workloads = await openWorkloads(join(data, "workloads"), { ended() {}, nearLimit() {} });
    for (const { id } of workloads.list()) workloads.kill(id);
    await expect.poll(() => workloads.list().every(({ ending }) => ending)).toBe(true);
    workloads.close();
  });
  const read = (name: string) => (existsSync(join(conf, name)) ? readFileSync(join(conf, name), "utf8") : "");
  return { conf, open, messages, read, history: () => read("history").split("\n").slice(0, -1) };
}

describe("starting and stopping", () => {
  test("services start in dependency order with their figures, and stop in reverse", async () => {
    const ready = (name: string) => `service.command.monitorcommand=grep -q "start ${name}" history\n`;
    const node = machine({
      ...foreground("a", { after: "b", sizeMb: 300, more: ready("a") }),
      ...daemon("b", { after: "c", more: ready("b") }),
      ...foreground("c", { after: "elsewhere", more: ready("c") }),
    });
    const agent = await node.open();
    await agent.reach("a", "running");
    expect(agent.status("os")).toEqual({ name: "os", state: "unmanaged" });
    expect(agent.changed).toHaveBeenCalled();
    await expect.poll(() => Object.keys(agent.system.measuredMb()).sort()).toEqual(["a", "b", "c", "warden"]);
    await agent.system.stopAll();
    expect(node.history()).toEqual(["start c 100", "start b 100", "start a 300", "stop a", "stop b", "stop c"]);
    expect(agent.status("b")?.state).toBe("stopped");
  });

  test("a service gets its figures and its own variables, and none of Ballast's", async () => {
    vi.stubEnv("BALLAST_TOKEN", "secret");
    onTestFinished(() => void vi.unstubAllEnvs());
    const start = "env >env.new; echo '${HEAP_MB}' >>env.new; mv env.new env; exec sleep 600";
    const node = machine(foreground("a", { sizeMb: 1000, start, more: 'service.env="MODE=x,y,OPTS=-Xmx${HEAP_MB}m"' }));
    await node.open();
    await expect.poll(() => node.read("env")).not.toBe("");
    expect(node.read("env").split("\n")).toEqual(
      expect.arrayContaining(["MEMORY_MB=1000", "HEAP_MB=800", "800", "MODE=x,y", "OPTS=-Xmx800m"]),
    );
    expect(node.read("env")).not.toContain("BALLAST_");
  });

  test("service.depends.local holds a service back for a dependency that the node lacks", async () => {
    const node = machine({
      ...foreground("a", { after: "cldb", more: "service.depends.local=1" }),
      ...foreground("b", { after: "cldb" }),
    });
    const agent = await node.open();
    await agent.reach("b", "running");
    expect(agent.status("a")).toEqual({
      name: "a",
      state: "waiting",
      detail: "for cldb, which this node does not have",
    });
  });

  test("a service that ignores its stop is killed, and a look-alike is left alone", async () => {
    const stranger = spawn("sleep", ["987654"]);
    onTestFinished(() => void stranger.kill());
    const more = "service.command.type=BACKGROUND\nservice.command.stop=true\nservice.command.monitor=sleep 987654";
    const node = machine(foreground("a", { start: "sleep 987654 & echo $! >a.pid", more }));
    const agent = await node.open({ stopTimeoutMs: 300 });
    await agent.reach("a", "running");
    await agent.system.stopAll();
    expect([isAlive(Number(node.read("a.pid"))), isAlive(stranger.pid!)]).toEqual([false, true]);
    expect(node.messages.at(-1)).toBe("system service a did not stop within 300ms, and was killed");
  });

  test("the shipped example runs", async () => {
    const agent = await machine({}, fileURLToPath(new URL("../../../examples/warden", import.meta.url))).open();
    await agent.reach("reporter", "running");
    expect(agent.status("collector")?.state).toBe("running");
    await agent.system.stopAll();
  });
});

describe("failures", () => {
  test("three restarts, then an alarm that stands until a later retry succeeds", async () => {
    const start = "echo try >>history; test -e mended && exec sleep 600; exit 3";
    const node = machine(foreground("a", { start, more: "service.command.monitorcommand=test -e mended" }));
    const agent = await node.open();
    await agent.reach("a", "alarm");
    expect(node.history()).toHaveLength(4);
    expect(agent.status("a")?.detail).toBe("exited with status 3, after 3 restarts; tried again every 30m");

    writeFiles(node.conf, { "warden.conf": "services.retries=0\nservices.retryinterval.time.sec=1" });
    const next = await node.open();
    await next.reach("a", "alarm");
    writeFiles(node.conf, { mended: "" });
    await next.reach("a", "running");
    expect(node.messages.at(-1)).toContain("its alarm is cleared");
  });

  test("a daemon that dies is started again", async () => {
    const node = machine(daemon("a"));
    const agent = await node.open();
    await agent.reach("a", "running");
    await expect.poll(node.history).toHaveLength(1);
    process.kill(Number(node.read("a.pid")), "SIGKILL");
    await expect.poll(node.history).toEqual(["start a 100", "start a 100"]);
    await agent.reach("a", "running");
  });

  test("a daemon that fails its monitor command is stopped before it is started again", async () => {
    const node = machine(daemon("a"));
    const agent = await node.open();
    await agent.reach("a", "running");
    await expect.poll(node.history).toHaveLength(1);
    writeFileSync(join(node.conf, "sick"), "");
    await expect.poll(node.history).toEqual(["start a 100", "stop a", "start a 100"]);
    rmSync(join(node.conf, "sick"));
    await expect
      .poll(() => agent.status("a"))
      .toMatchObject({ state: "running", detail: "restarted after it failed its monitor command" });
  });

  test("a start command that does not exist ends in an alarm, and dependants wait", async () => {
    const node = machine({
      ...daemon("a", { more: "service.command.start=/nonexistent start" }),
      ...foreground("b", { after: "a" }),
    });
    const agent = await node.open();
    await agent.reach("a", "alarm");
    expect(agent.status("a")?.detail).toContain("status 127");
    expect(agent.status("b")).toMatchObject({ state: "waiting", detail: "for a" });
  });
});

describe("a new agent", () => {
  test("adopts what runs, and starts nothing twice", async () => {
    const node = machine({ ...daemon("a"), ...foreground("b", { after: "a" }) });
    const first = await node.open();
    await first.reach("b", "running");
    const before = first.system.statuses();
    const second = await node.open();
    await expect.poll(() => second.changed.mock.calls.length).toBeGreaterThan(0);
    expect(second.system.statuses()).toEqual(before);
    await expect.poll(node.history).toHaveLength(2);
    await second.system.stopAll();
    expect(node.history().sort()).toEqual(["start a 100", "start b 100", "stop a", "stop b"]);
  });

  test("stops a removed service, restarts a changed one, and says so", async () => {
    const node = machine({ ...daemon("gone"), ...foreground("grown"), ...foreground("same") });
    const first = await node.open();
    for (const name of ["gone", "grown", "same"]) await first.reach(name, "running");
    await expect.poll(node.history).toHaveLength(3);
    rmSync(join(node.conf, "conf.d/warden.gone.conf"));
    writeFiles(node.conf, foreground("grown", { sizeMb: 200 }));
    const second = await node.open();
    await expect.poll(() => node.history().at(-1)).toBe("start grown 200");
    expect(node.history().slice(3, -1).sort()).toEqual(["stop gone", "stop grown"]);
    expect(second.status("gone")).toBeUndefined();
    expect(node.messages).toContain("system service grown is being stopped, because its memory went from 100M to 200M");
    expect(node.messages).toContain(
      "system service gone is being stopped, because it is no longer in the configuration",
    );
  });

  test("watches and measures a daemon that something else started", async () => {
    const name = `outside${process.pid}`;
    const node = machine(daemon(name, { more: `service.command.monitor=serve.sh ${name}` }));
    execFileSync("sh", ["init.sh", "start", name], { cwd: node.conf, stdio: "ignore" });
    const pid = Number(node.read(`${name}.pid`));
    onTestFinished(() => void (isAlive(pid) && process.kill(pid, "SIGKILL")));
    await expect.poll(node.history).toHaveLength(1);
    const agent = await node.open();
    await agent.reach(name, "running");
    expect(agent.system.measuredMb()[name]).toBeGreaterThan(0);
    await agent.system.stopAll();
    await expect.poll(node.history).toEqual([`start ${name} `, `stop ${name}`]);
  });
});
