import { execFileSync, fork, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { requireProgram } from "../../test/support/programs.js";
import type { Orders } from "./party.js";

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await new Promise((resolve) => server.close(resolve));
  return port;
}

async function startParty() {
  const child = fork(new URL("party.ts", import.meta.url));
  const died = once(child, "exit").then(([status]) => Promise.reject(new Error(`a party exited with ${status}`)));
  const answer = async () => (await Promise.race([once(child, "message"), died]))[0][0];
  await answer();
  const order = <Name extends keyof Orders>(name: Name, ...values: Parameters<Orders[Name]>) => {
    child.send([name, ...values]);
    return answer() as ReturnType<Orders[Name]>;
  };
  return { order, stop: () => child.disconnect() };
}

export async function startParties(source: string, copy: string) {
  const [sender, receiver, port] = await Promise.all([startParty(), startParty(), freePort()]);
  await receiver.order("receive", port, copy);
  await sender.order("aim", port, source);
  return { sender, receiver };
}

/** Milliseconds for rsync to copy through its daemon on loopback, and for one sync of the file system after it. */
export async function timeRsyncDaemon(source: string, copy: string) {
  const [rsync, port, settings] = [requireProgram("rsync", "rsync"), await freePort(), `${copy}.conf`];
  const owner = process.getuid!() === 0 ? "uid = 0\ngid = 0\n" : "";
  writeFileSync(settings, `use chroot = no\nlog file = /dev/null\n[copy]\npath = ${copy}\nread only = no\n${owner}`);
  const flags = ["--daemon", "--no-detach", "--address=127.0.0.1", `--port=${port}`, `--config=${settings}`];
  const daemon = spawn(rsync, flags, { stdio: "ignore" });
  try {
    const url = `rsync://127.0.0.1:${port}/`;
    while ((await once(spawn(rsync, [url], { stdio: "ignore" }), "exit"))[0] !== 0) {
      if (daemon.exitCode !== null) throw new Error("the rsync daemon did not start");
      await sleep(50);
    }
    const startMs = performance.now();
    execFileSync(rsync, ["--archive", `${source}/`, `${url}copy`]);
    execFileSync("sync", ["--file-system", copy]);
    return performance.now() - startMs;
  } finally {
    daemon.kill();
  }
}
