import { X509Certificate } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { parseHosts } from "../../src/cli/tls/hosts.js";
import { DAY_MS, readKey } from "../../src/cli/tls/pem.js";
import { readTlsFolder, rootTls, trustedCa, warnOfPlainHttp } from "../../src/cli/tls/read.js";
import { isLoopback } from "../../src/model/address.js";
import { scratchFolder } from "../support/cli.js";
import { makeTls } from "./support.js";

const read = (...parts: string[]) => fs.readFileSync(join(...parts), "utf8");
const newRootFolder = async (options = {}) => (await makeTls(["127.0.0.1"], options)).roots[0]!.folder;

test("a second run keeps the authority and the keys, and every certificate names every root", async () => {
  const first = await makeTls(["10.0.0.1"], { aliases: ["ballast.example"], days: 5 });
  const folder = dirname(first.ca);
  const kept = () => ["authority.pem", "ca.pem", "10.0.0.1/key.pem"].map((name) => read(folder, name));
  const before = kept();
  const second = await makeTls(["root2.example"], { folder });
  expect(kept()).toEqual(before);
  expect(second.names).toEqual(["10.0.0.1", "root2.example", "ballast.example", "localhost", "127.0.0.1", "::1"]);
  expect(second.roots).toHaveLength(2);
  for (const root of second.roots) {
    const { certificate, expiresAt } = readTlsFolder(root.folder);
    expect(certificate.subjectAltName).toMatch(/^IP Address:10.0.0.1, DNS:root2.example, DNS:ballast.example/);
    expect(expiresAt).toBe(second.expiresAt);
  }
  const modes = ["", "authority.pem", "10.0.0.1", "10.0.0.1/key.pem"].map(
    (name) => fs.statSync(join(folder, name)).mode & 0o777,
  );
  expect(modes).toEqual([0o700, 0o600, 0o700, 0o600]);
  expect(read(first.ca)).not.toContain("PRIVATE");
});

test("a damaged or missing authority is never replaced", async () => {
  const { authority, ca } = await makeTls();
  const [folder, before] = [dirname(ca), read(ca)];
  fs.writeFileSync(authority, "damaged");
  await expect(makeTls([], { folder })).rejects.toThrow("authority.pem holds no certificate");
  expect(read(authority)).toBe("damaged");
  fs.rmSync(authority);
  await expect(makeTls([], { folder })).rejects.toThrow("no authority.pem; put that back");
  expect(read(ca)).toBe(before);
  await expect(makeTls([])).rejects.toThrow("has no roots to renew");
});

test("hosts have one spelling, and what is not a host is refused", () => {
  expect(parseHosts("Root1.Example., [FD00:0::1],10.0.0.1 bücher.example")).toEqual([
    "root1.example",
    "fd00::1",
    "10.0.0.1",
    "xn--bcher-kva.example",
  ]);
  for (const text of ["https://a", "10.0.0.1:2880", "..", "a/b", "10.0.0.256", "10.1", "*.example", "ca.pem", "-a"])
    expect(() => parseHosts(text), text).toThrow("is not a host");
  expect(() => parseHosts("0.0.0.0")).toThrow("the address that clients use");
});

test.each([
  ["a BOM and CRLF", (text: string) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
  ["UTF-16", (text: string) => Buffer.from(`\ufeff${text}`, "utf16le")],
  ["a title, indents and empty lines", (text: string) => `Bag Attributes\n  ${text.replaceAll("\n", " \n\n  ")}`],
])("files with %s read as the clean ones do", async (_, resave) => {
  const folder = await newRootFolder();
  const { files } = readTlsFolder(folder);
  for (const name of fs.readdirSync(folder)) fs.writeFileSync(join(folder, name), resave(read(folder, name)));
  expect(readTlsFolder(folder).files).toEqual(files);
});

test("each fault of a root's folder is named", async () => {
  const [folder, other] = [await newRootFolder(), await newRootFolder()];
  const locked = { type: "pkcs8", format: "pem", cipher: "aes-128-cbc", passphrase: "x" } as const;
  const faults = [
    ["cert.pem", "", "cert.pem holds no certificate in PEM form"],
    ["cert.pem", new X509Certificate(read(folder, "cert.pem")).raw, "cert.pem holds no certificate in PEM form"],
    ["cert.pem", read(folder, "cert.pem").slice(0, 200), "damaged or cut short"],
    ["cert.pem", read(folder, "ca.pem") + read(folder, "cert.pem"), "cert.pem is out of order"],
    ["key.pem", read(folder, "cert.pem"), "key.pem holds no private key"],
    ["key.pem", read(other, "key.pem"), "key.pem is not the key of"],
    ["key.pem", readKey(join(folder, "key.pem")).export(locked), "has a passphrase"],
    ["ca.pem", read(other, "ca.pem"), "cert.pem was not signed by"],
  ] as const;
  for (const [name, content, message] of faults) {
    const sound = read(folder, name);
    fs.writeFileSync(join(folder, name), content);
    expect(() => readTlsFolder(folder)).toThrow(message);
    fs.writeFileSync(join(folder, name), sound);
  }
  expect(() => readTlsFolder(join(folder, "cert.pem"))).toThrow("is a file; name the folder");
  expect(() => readTlsFolder(dirname(folder))).toThrow("is the authority's folder");
  expect(() => readTlsFolder(join(folder, "none"))).toThrow("cert.pem: no such file or directory");
});

test("a root warns daily near its certificate's end, and does not start after it", async () => {
  const [tls, data, warn] = [await newRootFolder({ days: 32 }), scratchFolder(), vi.fn()];
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  rootTls({ tls }, "0.0.0.0", data, warn);
  expect(trustedCa(data)).toBe(read(tls, "ca.pem"));
  vi.advanceTimersByTime(DAY_MS);
  expect(warn).not.toHaveBeenCalled();
  vi.advanceTimersByTime(2 * DAY_MS);
  expect(warn).toHaveBeenLastCalledWith(expect.stringContaining("last day is"));
  vi.advanceTimersByTime(30 * DAY_MS);
  expect(() => rootTls({ tls }, "127.0.0.1", data, warn)).toThrow(/expired on .*run `ballast tls`/);
});

test("a root warns of a key that all can read, and of a host that its certificate lacks", async () => {
  const [tls, warn] = [await newRootFolder(), vi.fn()];
  fs.chmodSync(join(tls, "key.pem"), 0o644);
  rootTls({ tls }, "10.0.0.9", scratchFolder(), warn);
  expect(warn.mock.calls.join("\n")).toMatch(/readable by all.*\n.*does not name 10.0.0.9/);
  rootTls({ tls, advertise: "root.example" }, "0.0.0.0", scratchFolder(), warn);
  expect(warn).toHaveBeenLastCalledWith(expect.stringContaining("does not name root.example"));
});

test("beyond loopback takes --tls or --insecure", () => {
  const near = ["127.0.0.1", "127.8.9.1", "LOCALHOST", "::1", "[::1]", "0:0:0:0:0:0:0:1", "::ffff:127.0.0.1"];
  expect(near.filter(isLoopback)).toEqual(near);
  for (const host of ["0.0.0.0", "::", "", "0", "10.0.0.1", "127.example.com", "localhost.example", "::ffff:10.0.0.1"])
    expect(() => rootTls({}, host, "", () => {}), host).toThrow(/add --tls .* or --insecure/);
  const warn = vi.fn();
  expect(rootTls({ insecure: true }, "0.0.0.0", "", warn)).toBeUndefined();
  expect(warn).toHaveBeenCalledOnce();
});

test("a token over plain HTTP beyond loopback is warned of once", () => {
  const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  onTestFinished(() => write.mockRestore());
  for (const url of ["http://[::1]:1", "https://10.0.0.1", "http://10.0.0.2", "http://10.0.0.3"])
    warnOfPlainHttp([url]);
  expect(write.mock.calls).toEqual([[expect.stringContaining("http://10.0.0.2 unencrypted")]]);
});
