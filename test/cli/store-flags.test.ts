import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { expect, test } from "vitest";
import { noteEtcd, storePlace, withStoreFlags } from "../../src/cli/store-flags.js";
import { ballast, scratchFolder } from "../support/cli.js";

function place(args: string[], folder = scratchFolder()) {
  return storePlace(withStoreFlags(new Command()).parse(args, { from: "user" }).opts(), folder, undefined);
}

test.each([
  [["a, b:80,"], ["http://a:2379", "http://b:80"]],
  [["HTTPS://A:443/ https://[::1]"], ["https://a:443", "https://[::1]:2379"]],
  [
    ["a", "--etcd", "b,a:2379"],
    ["http://a:2379", "http://b:2379"],
  ],
])("--etcd %j is read as people type it", (args, urls) => {
  expect(place(["--etcd", ...args, "--etcd-prefix", "/x/"]).etcd).toMatchObject({ urls, prefix: "/x" });
});

test.each([
  [["--etcd", ","], "--etcd: list from 1 to 9 URLs"],
  [["--etcd", "unix://a"], "is not an etcd member's URL"],
  [["--etcd", "http://a/v3"], "is not an etcd member's URL"],
  [["--etcd", "http://a,https://b"], "all be http:// or all https://"],
  [
    ["--etcd", "http://root:secret@a"],
    /^--etcd: etcd's passwords are not supported; use a client certificate, with --tls$/,
  ],
  [["--etcd", "a", "--etcd-prefix", "/a/@log"], "is not a prefix"],
  [["--etcd-prefix", "/a"], "need --etcd"],
])("%j is refused", (args, cause) => {
  expect(() => place(args)).toThrow(cause);
});

test("flags that would pass over a folder's cluster are refused, both ways", () => {
  const [onSqlite, onEtcd] = [scratchFolder(), scratchFolder()];
  mkdirSync(join(onSqlite, "root"));
  writeFileSync(join(onSqlite, "root", "ballast.db"), "");
  expect(() => place(["--etcd", "a"], onSqlite)).toThrow("holds a cluster in SQLite");
  noteEtcd(onEtcd, place(["--etcd", "a"], onEtcd).etcd);
  expect(() => place([], onEtcd)).toThrow("is in etcd; add --etcd http://a:2379 --etcd-prefix /ballast");
});

test.each([
  [["--host", "0.0.0.0"], "add --advertise HOST"],
  [["--advertise", "http://a:2880"], "with no scheme or port"],
])("a root on etcd with %j does not start", async (flags, cause) => {
  const result = await ballast(["root", "--data", scratchFolder(), "--etcd", "127.0.0.1:1", ...flags]);
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
});
