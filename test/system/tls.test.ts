import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { ballast, scratchFolder } from "../support/cli.js";
import { freePort } from "../support/cluster.js";
import { requireProgram } from "../support/programs.js";
import { makeTls, startRoot } from "../tls/support.js";

async function run(name: string, debianPackage: string, args: string[]) {
  return (await promisify(execFile)(requireProgram(name, debianPackage), args)).stdout;
}

test("openssl, curl and mariadb verify a root, and refuse one of another authority", async () => {
  const [{ ca, roots }, other] = [await makeTls(), await makeTls()];
  const { folder } = roots[0]!;
  const { url, token, sqlPort } = await startRoot(["--tls", folder]);
  const login = ["--no-defaults", "-h127.0.0.1", `-P${sqlPort}`, "-uroot", `-p${token}`, "--ssl-verify-server-cert"];
  const clients = (trusted: string) => [
    ...["sslserver", "sslclient"].map((purpose) =>
      run("openssl", "openssl", [
        "verify",
        "-x509_strict",
        "-purpose",
        purpose,
        "-CAfile",
        trusted,
        join(folder, "cert.pem"),
      ]),
    ),
    run("curl", "curl", ["-fsS", "--noproxy", "*", "--cacert", trusted, `${url}/v1/health`]),
    run("mariadb", "mariadb-client", [...login, "--ssl-ca", trusted, "-Ne", "SELECT 6 * 7"]),
  ];
  expect((await Promise.all(clients(ca))).join("")).toMatch(/OK\n.*OK\n.*"ok":true.*42\n/);
  for (const outcome of await Promise.allSettled(clients(other.ca)))
    expect(outcome).toMatchObject({
      reason: { message: expect.stringMatching(/unable to get local issuer|self-signed certificate/) },
    });
});

test("the printed commands start an etcd that takes only its authority's certificates", async () => {
  requireProgram("etcd", "etcd-server");
  // Members dial each other from 127.0.0.1, which every certificate names.
  const [out, hosts] = [scratchFolder(), ["127.0.0.2", "127.0.0.3"]];
  const [clientPort, peerPort] = [await freePort(), await freePort()];
  const { stdout } = await ballast(["tls", ...hosts, "--out", out]);
  const commands = stdout.replaceAll("\\\n", "").match(/(?<=^ {2})etcd .*/gm)!;
  for (const [index, host] of hosts.entries()) {
    const command = commands[index]!.replaceAll("/etc/ballast/tls", join(out, host))
      .replace("/var/lib/etcd/ballast", scratchFolder())
      .replaceAll(":2379", `:${clientPort}`)
      .replaceAll(":2380", `:${peerPort}`);
    const member = spawn("sh", ["-c", `exec ${command}`], { stdio: "ignore" });
    const exited = once(member, "exit");
    onTestFinished(async () => void (await Promise.all([exited, member.kill("SIGKILL")])));
  }
  const etcdctl = (host: string, folder: string, ...args: string[]) =>
    run("etcdctl", "etcd-client", [
      ...[`--endpoints=https://${host}:${clientPort}`, `--cacert=${out}/ca.pem`, "--command-timeout=1s"],
      ...[`--cert=${folder}/cert.pem`, `--key=${folder}/key.pem`, ...args],
    ]);
  const own = join(out, "127.0.0.2");
  await expect.poll(() => etcdctl("127.0.0.2", own, "put", "key", "value")).toBe("OK\n");
  await expect.poll(() => etcdctl("127.0.0.3", own, "get", "key")).toBe("key\nvalue\n");
  const stranger = (await makeTls()).roots[0]!.folder;
  await expect(etcdctl("127.0.0.2", stranger, "get", "key")).rejects.toThrow("deadline exceeded");
});
