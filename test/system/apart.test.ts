import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { IS_ROOT } from "../support/examples.js";
import { upFromHome } from "../support/machine.js";
import { readNote, writeNote } from "../support/notes.js";

const NO_MOUNTS = ["setpriv", "--bounding-set=-sys_admin", "--inh-caps=-sys_admin"];
const SECRET = "neighbour's-secret";
const NEIGHBOUR = {
  unit: { cpu: 0.1, memory: "256M" },
  service: {
    memory: "64M",
    env: { SECRET },
    init: ["sh", "-c", 'printenv SECRET >kept; echo "$DATA_DIR/kept" >path'],
    command: ["sh", "-c", 'printenv SECRET; cat "$(cat path)" && exec sleep 600'],
    ready: ["true"],
  },
};

async function untilRunning(machine) {
  const unready = async () => (await machine.status()).units.filter(({ state }) => !/running|reserved/.test(state));
  await vi.waitFor(async () => expect(await unready()).toEqual([]), { timeout: 90_000, interval: 200 });
}

describe.runIf(IS_ROOT).each([
  { who: "root", uid: 0, hasMounts: true },
  { who: "a user with no name", uid: 54_321, hasMounts: true },
  { who: "root in a container without mounts", uid: 0, words: NO_MOUNTS, homeMode: 0o711, hasMounts: false },
])("under $who", ({ hasMounts, ...person }) => {
  let machine: Awaited<ReturnType<typeof upFromHome>>;
  let token: string;
  const run = (script, ...flags) =>
    machine.ballast(["run", "--tenant", "batch", ...flags, "--", "sh", "-c", script], { token });
  const unitOf = async (name) => (await machine.status()).units.find(({ tenant }) => tenant === name);
  beforeAll(async () => {
    machine = await upFromHome(person);
    await machine.ballast(["set", "enable_rebalance=false"]);
    const input = JSON.stringify({ tenants: { neighbour: NEIGHBOUR } });
    expect(await machine.ballast(["apply", "-", "--wait"], { input })).toMatchObject({ code: 0 });
    token = (await machine.ballast(["token", "create", "batch", "--tenant", "batch"])).stdout.trim();
    await untilRunning(machine);
  }, 240_000);
  afterAll(() => machine?.stop());

  test("the example runs from the home folder, and keeps its data", async () => {
    const notes = await unitOf("notes");
    await writeNote(notes, "greeting", "hello");
    expect(await readNote(notes, "greeting")).toBe("hello");
  });

  test("a task reads no token, and nothing of its neighbours'", async () => {
    const files = readdirSync(machine.data, { recursive: true }).map((path) => join(machine.data, path));
    const input = [...files, join(machine.home, ".ssh/key")].join("\n");
    const script =
      'while read -r path; do cat "$path"; done; cat /proc/*/environ /proc/*/cwd/kept /proc/*/root$HOME/x; echo end';
    const { stdout } = await machine.ballast(["run", "--tenant", "batch", "--stdin", "--", "sh", "-c", script], {
      token,
      input,
    });
    const agentTokens = files
      .filter((path) => path.endsWith("tokens.json"))
      .flatMap((path) => JSON.parse(readFileSync(path, "utf8")).tokens);
    expect([stdout.endsWith("end\n"), agentTokens.length]).toEqual([true, 2]);
    const adminToken = readFileSync(join(machine.data, "admin.token"), "utf8").trim();
    for (const secret of [adminToken, ...agentTokens, SECRET, "own key"]) expect(stdout).not.toContain(secret);
  });

  test("a task changes nothing but its own folder, and cannot undo its mounts or signal others", async () => {
    const { id, pid, server } = await unitOf("neighbour");
    const data = join(machine.data, "agents", server.replace(":", "_"), "units", String(id), "data");
    const places = [data, machine.data, machine.home, machine.base, "/etc"];
    const undo = `umount -l ${machine.home}; mount -o remount,bind,rw /; unshare -Urm umount -l ${machine.home}`;
    const writes = places.map((place) => `touch ${place}/planted`).join("; ");
    const { stdout } = await run(
      `${undo}; ${writes}; kill -0 ${pid} && echo signalled; echo mine >"$HOME/own"; cat own`,
    );
    expect(stdout).toBe("mine\n");
    expect(places.filter((place) => existsSync(join(place, "planted")))).toEqual([]);
  });

  test.runIf(hasMounts)("programs can look up their user, and use /tmp and the user's Node", async () => {
    const script = `id -un; id -gn; node -p 'os.userInfo().homedir === process.env.HOME'; f=$(mktemp) && rm "$f" && echo temp`;
    expect(await run(script)).toMatchObject({ code: 0, stdout: "ballast-tenant\nballast-tenant\ntrue\ntemp\n" });
  });

  test.runIf(hasMounts)("a file that is out of reach is named", async () => {
    const { code, stderr } = await run(`cat ${machine.home}/.ssh/key`);
    expect([code, stderr]).toEqual([
      1,
      expect.stringContaining(`.ssh/key is out of a tenant's reach, in ${machine.home}`),
    ]);
  });

  test.runIf(hasMounts)("a path that init wrote into a file still leads to the data after a move", async () => {
    const { id, server } = await unitOf("neighbour");
    const to = (await machine.status()).servers.find(({ address }) => address !== server).address;
    expect(await machine.ballast(["migrate", String(id), to])).toMatchObject({ code: 0 });
    const beside = await machine.ballast([
      "run",
      "--unit",
      String(id),
      "--",
      "sh",
      "-c",
      'cat "$(cat "$DATA_DIR/path")"',
    ]);
    expect(beside).toMatchObject({ code: 0, stdout: `${SECRET}\n` });
  });
});

test.runIf(IS_ROOT)("where nothing can be kept apart, the example runs, and a tenant token runs nothing", async () => {
  const machine = await upFromHome({ words: NO_MOUNTS, servers: 1 });
  onTestFinished(() => machine.stop());
  await untilRunning(machine);
  const token = (await machine.ballast(["token", "create", "batch", "--tenant", "batch"])).stdout.trim();
  const words = ["run", "--tenant", "batch", "--", "echo", "ran"];
  expect(await machine.ballast(words, { token })).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("cannot keep batch apart from its agent"),
  });
  expect(await machine.ballast(words)).toMatchObject({ code: 0, stdout: "ran\n" });
});
