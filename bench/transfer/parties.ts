import { execFileSync, fork, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { requireProgram } from "../../test/support/programs.js";
import type { Orders } from "./party.js";

const BALLAST = fileURLToPath(new URL("../../bin/ballast.js", import.meta.url));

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

/** Both ends of a TLS tunnel to the rsync daemon at `port`, as rsync-ssl and a proxy in front of the daemon make. */
async function startTunnel(port: number, folder: string) {
  const [socat, tlsPort] = [requireProgram("socat", "socat"), await freePort()];
  execFileSync(process.execPath, [BALLAST, "tls", "127.0.0.1", "--out", folder]);
  const files = `cert=${folder}/127.0.0.1/cert.pem,key=${folder}/127.0.0.1/key.pem`;
  const listen = `OPENSSL-LISTEN:${tlsPort},bind=127.0.0.1,fork,verify=0,${files}`;
  const server = spawn(socat, ["-b262144", listen, `TCP:127.0.0.1:${port}`], { stdio: "ignore" });
  const RSYNC_CONNECT_PROG = `${socat} -b262144 - OPENSSL:127.0.0.1:${tlsPort},cafile=${folder}/ca.pem 2>/dev/null`;
  return { server, env: { ...process.env, RSYNC_CONNECT_PROG } };
}

/** Milliseconds for rsync to copy through its daemon on loopback, and for one sync of the file system after it. */
export async function timeRsync(source: string, copy: string, { encrypted = false } = {}) {
  const [rsync, port, settings] = [requireProgram("rsync", "rsync"), await freePort(), `${copy}.conf`];
  const owner = process.getuid!() === 0 ? "uid = 0\ngid = 0\n" : "";
  writeFileSync(settings, `use chroot = no\nlog file = /dev/null\n[copy]\npath = ${copy}\nread only = no\n${owner}`);
  const flags = ["--daemon", "--no-detach", "--address=127.0.0.1", `--port=${port}`, `--config=${settings}`];
  const tunnel = encrypted ? await startTunnel(port, `${copy}.tls`) : undefined;
  const daemon = spawn(rsync, flags, { stdio: "ignore" });
  try {
    const url = `rsync://127.0.0.1:${port}/`;
    while ((await once(spawn(rsync, [url], { stdio: "ignore", env: tunnel?.env }), "exit"))[0] !== 0) {
      if (daemon.exitCode !== null) throw new Error("the rsync daemon did not start");
      if (tunnel && tunnel.server.exitCode !== null) throw new Error("socat did not start");
      await sleep(50);
    }
    const startMs = performance.now();
    execFileSync(rsync, ["--archive", `${source}/`, `${url}copy`], { env: tunnel?.env });
    execFileSync("sync", ["--file-system", copy]);
    return performance.now() - startMs;
  } finally {
    daemon.kill();
    tunnel?.server.kill();
  }
}
