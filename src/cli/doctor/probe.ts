import { get as httpGet } from "node:http";
import { get as httpsGet } from "node:https";
import { TLSSocket } from "node:tls";
import { BYTES_PER_MB, formatElapsed } from "../../model/quantities.js";
import type { TlsFiles } from "../../platform/tls.js";
import { DAY_MS, dayOf } from "../tls/pem.js";
import { ok, type Verdict, warning } from "./check.js";

const TIMEOUT_MS = 5000;
const MAX_ANSWER_BYTES = 8 * BYTES_PER_MB;
const MAX_SKEW_MS = 2000;
const NEAR_EXPIRY_MS = 30 * DAY_MS;

export interface Answer {
  readonly status: number;
  readonly body: string;
  /** The least by which the peer's clock must be ahead of this one. Negative: behind. */
  readonly skewMs: number;
  readonly certificateExpiresAt: number | undefined;
}

/** A Date header is cut to the second, and was written at some time between asking and hearing. */
function leastSkewMs(date: string | undefined, askedAt: number, heardAt: number): number {
  const theirs = Date.parse(date ?? "");
  return Number.isNaN(theirs) ? 0 : Math.max(0, theirs - heardAt) + Math.min(0, theirs + 1000 - askedAt);
}

/** One GET with no token. It follows no redirect, so it reaches only the URL that the user gave. */
export function probe(url: string, path: string, tls: Partial<TlsFiles> = {}): Promise<Answer> {
  return new Promise((resolve, reject) => {
    const [askedAt, signal] = [Date.now(), AbortSignal.timeout(TIMEOUT_MS)];
    const fail = (error: unknown): void => reject(signal.aborted ? new Error("it does not answer") : error);
    const get = url.startsWith("https:") ? httpsGet : httpGet;
    get(url, { ...tls, path, signal, agent: false }, (response) => {
      const { socket, statusCode: status = 0, headers } = response;
      const lastDay = socket instanceof TLSSocket ? socket.getPeerCertificate().valid_to : undefined;
      const skewMs = leastSkewMs(headers.date, askedAt, Date.now());
      let body = "";
      response.setEncoding("utf8").on("data", (text) => {
        body += text;
        if (body.length > MAX_ANSWER_BYTES) response.destroy(new Error("its answer is too long"));
      });
      response.on("error", fail);
      response.on("end", () =>
        resolve({ status, body, skewMs, certificateExpiresAt: lastDay ? Date.parse(lastDay) : undefined }),
      );
    }).on("error", fail);
  });
}

/** Nothing, unless the answer is a JSON object. */
export function fieldsOf<Fields>({ body }: Answer): Partial<Fields> {
  try {
    return { ...JSON.parse(body) };
  } catch {
    return {};
  }
}

export function clock(url: string, { skewMs }: Answer): Verdict {
  if (Math.abs(skewMs) <= MAX_SKEW_MS) return ok(`agrees with ${url}`);
  const message = `${formatElapsed(Math.abs(skewMs))} ${skewMs > 0 ? "behind" : "ahead of"} ${url}`;
  return warning(`${message}, which skews the times of events and expiry`, "run chrony or systemd-timesyncd on both");
}

export function expiry(subject: string, expiresAt: number): Verdict {
  const message = `${subject} is valid until ${dayOf(expiresAt)}`;
  return expiresAt - Date.now() > NEAR_EXPIRY_MS ? ok(message) : warning(message, "renew it with `ballast tls`");
}
