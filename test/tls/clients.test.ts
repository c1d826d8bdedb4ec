import { readFileSync } from "node:fs";
import { createConnection } from "mysql2/promise";
import { expect, test } from "vitest";
import { ballast, scratchFolder } from "../support/cli.js";
import { freePort } from "../support/cluster.js";
import { makeTls, startDaemon, startRoot } from "./support.js";

test("the CLI, an agent and mysql2 reach a root over TLS, and each mistake says what to do", async () => {
  const [{ ca, roots }, other] = [await makeTls(), await makeTls()];
  const [root, misnamed, plain] = await Promise.all([
    startRoot(["--tls", roots[0]!.folder]),
    startRoot(["--tls", roots[0]!.folder, "--host", "127.0.0.9"]),
    startRoot([]),
  ]);
  const remote = { BALLAST_URL: root.url, BALLAST_TOKEN: root.token, BALLAST_CA: ca };
  const address = `127.0.0.1:${await freePort()}`;
  const agentFlags = ["agent", "--address", address, "--memory", "1G", "--data", scratchFolder()];
  const doubter = await ballast(agentFlags, { env: { ...remote, BALLAST_CA: "/nonexistent/ca.pem" } });
  expect(doubter).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("BALLAST_CA: /nonexistent/ca.pem: no such"),
  });
  const agent = startDaemon(agentFlags, remote);
  await expect.poll(() => agent.output.stderr).toContain("connected to the root service");
  expect((await ballast(["status"], { env: { BALLAST_DATA: root.data } })).stdout).toContain(address);

  const login = { host: "127.0.0.1", port: root.sqlPort, user: "root", password: root.token };
  const sql = await createConnection({ ...login, ssl: { ca: readFileSync(ca), verifyIdentity: true } });
  expect((await sql.query("SELECT SVR_IP FROM DBA_OB_SERVERS"))[0]).toEqual([{ SVR_IP: "127.0.0.1" }]);
  await sql.end();
  await expect(createConnection(login)).rejects.toThrow("takes only TLS");

  const mistakes = [
    [{ BALLAST_CA: "" }, "set BALLAST_CA"],
    [{ BALLAST_CA: other.ca }, "set BALLAST_CA"],
    [{ BALLAST_URL: misnamed.url }, "add it with `ballast tls --alias 127.0.0.9`"],
    [{ BALLAST_URL: root.url.replace("https", "http") }, `use ${root.url}`],
    [{ BALLAST_URL: plain.url.replace("http", "https") }, `does not speak TLS; use ${plain.url}`],
  ] as const;
  await Promise.all(
    mistakes.map(async ([settings, advice]) => {
      const result = await ballast(["status"], { env: { ...remote, ...settings } });
      expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(advice) });
    }),
  );
});
