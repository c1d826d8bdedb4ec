import { randomInt } from "node:crypto";
import { expect, onTestFinished } from "vitest";
import { startBallast } from "./cli.js";

/** A loopback address that no other test uses, so that every cluster's gateway can have the same ports. */
export function ownLoopbackHost() {
  return `127.${randomInt(1, 255)}.${randomInt(256)}.${randomInt(1, 255)}`;
}

/** A real `ballast gateway` that ends with the current test. */
export async function startGateway(cluster, host = ownLoopbackHost(), flags: string[] = []) {
  const { child, output, ended } = startBallast(["gateway", "--host", host, ...flags], { env: cluster.env });
  const kill = (signal: NodeJS.Signals = "SIGKILL") => {
    child.kill(signal);
    return ended;
  };
  onTestFinished(async () => void (await kill()));
  const said = (text: string) => expect.poll(() => output.stderr).toContain(text);
  await said("the gateway is on");

  /** The unit's stable address, once it is open. */
  async function addressOf({ gatewayPort, tenant }) {
    await said(`${host}:${gatewayPort} (${tenant}) is open`);
    return { host, port: gatewayPort as number };
  }
  return { host, output, kill, said, addressOf };
}
