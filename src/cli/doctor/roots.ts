import { createClient, type RootAccess, Unreachable } from "../../client/client.js";
import { isLoopback } from "../../model/address.js";
import { messageOf } from "../../model/errors.js";
import type { Scope } from "../../model/scopes.js";
import { connectionCause } from "../../platform/tls.js";
import { PATHS } from "../../protocol/api/paths.js";
import { DAY_MS } from "../tls/pem.js";
import { MANIFEST } from "../version.js";
import { type Check, check, error, ok, type Verdict, warning } from "./check.js";
import { type Answer, clock, expiry, fieldsOf, probe } from "./probe.js";

export type Role = "agent" | "root" | "client";

const SCOPES_OF_ROLE: Record<Role, readonly Scope[]> = {
  agent: ["agent", "join", "admin"],
  root: ["admin", "read"],
  client: ["admin", "read", "tenant"],
};
const NEAR_LAPSE_MS = 7 * DAY_MS;

interface Visit {
  readonly url: string;
  readonly checks: readonly Check[];
  /** Absent unless a root service answered. */
  readonly leads?: boolean;
}

function encryption(url: string, { certificateExpiresAt }: Answer): Verdict[] {
  if (certificateExpiresAt !== undefined) return [expiry(`the certificate of ${url}`, certificateExpiresAt)];
  if (isLoopback(new URL(url).hostname)) return [];
  return [warning(`tokens go to ${url} unencrypted`, "start it with --tls, and use https://")];
}

async function version(url: string, ca: string | undefined): Promise<Verdict> {
  const description = await probe(url, "/v1/openapi.json", { ca }).catch(() => undefined);
  const theirs = description && fieldsOf<{ info: { version: string } }>(description).info?.version;
  if (theirs === undefined) return warning(`${url} does not give its version`);
  if (theirs === MANIFEST.version) return ok(`${url} is ${theirs}, as this is`);
  return warning(`${url} is ${theirs}, and this is ${MANIFEST.version}`, "install the same release on both");
}

async function visit(url: string, ca: string | undefined): Promise<Visit> {
  const failed = (cause: string, fix?: string): Visit => ({
    url,
    checks: [{ name: "root", ...warning(`${url}: ${cause}`, fix) }],
  });
  let answer: Answer;
  try {
    answer = await probe(url, PATHS.health[1], { ca });
  } catch (thrown) {
    return failed(connectionCause(thrown, url));
  }
  const { ok: leads, role, error: why } = fieldsOf<{ ok: boolean; role: string; error: { message: string } }>(answer);
  if (typeof leads !== "boolean") return failed("it is not a Ballast root service", "give BALLAST_URL the API's port");
  const standing = role === "standby" ? ok(`${url} stands by`) : warning(`${url}: ${why?.message}`, "see its log");
  const checks = await Promise.all([
    check("root", () => (leads ? ok(`${url} leads`) : standing)),
    check("tls", () => encryption(url, answer)),
    check("clock", () => clock(url, answer)),
  ]);
  return { url, checks: checks.flat(), leads };
}

async function token(access: RootAccess, role: Role): Promise<Verdict> {
  const { name, scope, expiresAt } = await createClient(() => access).token();
  const message = `${name} is accepted, with the scope ${scope}`;
  const wanted = role === "agent" ? "a join token" : "an admin, read or tenant token";
  if (!SCOPES_OF_ROLE[role].includes(scope))
    return error(`${message}, which does not serve here`, `set BALLAST_TOKEN to ${wanted}`);
  if (role === "agent" && scope === "admin" && process.env.BALLAST_URL)
    return warning(`${message}, which is more than an agent needs`, `set BALLAST_TOKEN to ${wanted}`);
  if (scope === "join" || expiresAt === undefined || expiresAt - Date.now() > NEAR_LAPSE_MS) return ok(message);
  return warning(`${message}, until ${new Date(expiresAt).toISOString()}`, "make the next with `ballast token`");
}

/** A root service need not be running for its own machine to be sound, and nor need a cluster that is on this machine alone. */
export async function checkRoots(role: Role, findAccess: () => RootAccess): Promise<Check[]> {
  const isNeeded = role === "client" || (role === "agent" && Boolean(process.env.BALLAST_URL));
  let access: RootAccess;
  try {
    access = findAccess();
  } catch (thrown) {
    const isAbsent = thrown instanceof Unreachable && !isNeeded;
    return [{ name: "root", ...(isAbsent ? ok("none is configured, so none was asked") : error(messageOf(thrown))) }];
  }
  const visits = await Promise.all(access.urls.map((url) => visit(url, access.ca)));
  const checks = visits.flatMap((one) => one.checks);
  const leader = visits.find(({ leads }) => leads)?.url;
  const unled = (isNeeded ? error : warning)(
    "no leader was reached",
    "start a root service, or list every one in BALLAST_URL",
  );
  checks.push(
    ...(leader ? await check("token", () => token({ ...access, urls: [leader] }, role)) : [{ name: "root", ...unled }]),
  );
  // Last, because the first request for OpenAPI keeps a root service busy for a moment.
  const versions = visits
    .filter(({ leads }) => leads !== undefined)
    .map(({ url }) => check("version", () => version(url, access.ca)));
  return [...checks, ...(await Promise.all(versions)).flat()];
}
