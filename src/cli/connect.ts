import { readFileSync } from "node:fs";
import { codeOf, InputError, OperationError } from "../model/errors.js";
import { type Client, createClient, type RootAccess, Unreachable } from "../protocol/client.js";
import { dataFolder, tokenFile, urlFile } from "./data-folder.js";
import { trustedCa } from "./tls/read.js";

function readLine(path: string): string | undefined {
  try {
    return readFileSync(path, "utf8").trim();
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
    throw new OperationError(`cannot read ${path}; run as its owner, or set BALLAST_URL and BALLAST_TOKEN`);
  }
}

export function checkedToken(token: string, source: string): string {
  if (/^[!-~]{1,1024}$/.test(token)) return token;
  throw new InputError(`${source}: a token is up to 1024 ASCII characters, with no spaces`);
}

function checkedUrl(text: string): string {
  const withScheme = text.includes("://") ? text : `http://${text}`;
  const url = URL.canParse(withScheme) ? new URL(withScheme) : undefined;
  if (url?.protocol === "http:" || url?.protocol === "https:") return url.origin;
  throw new InputError(`BALLAST_URL: "${text}" is not a root service's URL; write it like http://127.0.0.1:2880`);
}

export function localAccess(folder: string): RootAccess {
  const [url, token] = [readLine(urlFile(folder)), readLine(tokenFile(folder))];
  if (url && token) return { urls: [url], token: checkedToken(token, tokenFile(folder)), ca: trustedCa(folder) };
  throw new Unreachable(
    `no cluster runs on ${folder}; start one with \`ballast up\`, or set BALLAST_DATA or BALLAST_URL`,
  );
}

/** Finds a remote cluster by BALLAST_URL and BALLAST_TOKEN, and a local one by BALLAST_DATA. */
export function findRoot(): RootAccess {
  const { BALLAST_URL: urls, BALLAST_TOKEN: given } = process.env;
  const token = given ? checkedToken(given.trim(), "BALLAST_TOKEN") : undefined;
  if (!urls) return { ...localAccess(dataFolder()), ...(token && { token }) };
  const found = token ?? readLine(tokenFile(dataFolder()));
  if (!found)
    throw new InputError(
      "BALLAST_URL is set, and BALLAST_TOKEN is not; the token is in the root service's admin.token",
    );
  return {
    urls: urls
      .split(/[\s,]+/)
      .filter(Boolean)
      .map(checkedUrl),
    token: found,
    ca: trustedCa(dataFolder()),
  };
}

export function connect(): Client {
  return createClient(findRoot);
}
