import { z } from "zod";
import { createClient as createRouteClient, type Client as RouteClient } from "../client/client.js";
import { waitFor } from "../client/waiting.js";
import type { OperationView } from "../protocol/api/views.js";
import { parseData } from "../protocol/files/document.js";
import { typedMapping } from "../protocol/files/file-schema.js";
import type { Cluster } from "./cluster.js";

export interface ClientOptions {
  /** Like `http://127.0.0.1:2880`. Several root services go in a list, or with commas between them. */
  readonly url: string | readonly string[];
  readonly token: string;
  /** The PEM certificate of the authority to trust, in place of the system's. */
  readonly ca?: string;
}

/** One method for each route, named by its `operationId`. */
export interface Client extends Omit<RouteClient, "exportCluster"> {
  exportCluster(input?: Record<string, never>, signal?: AbortSignal): Promise<Required<Cluster>>;
  /** Takes a command's answer, and gives its operation once that has ended. One that has failed is no error. */
  waitFor(answer: { readonly operation?: number | undefined }, signal?: AbortSignal): Promise<OperationView>;
}

const origin = z
  .url({ protocol: /^https?$/, error: "expected a URL like http://127.0.0.1:2880" })
  .transform((url) => new URL(url).origin);

const optionsSchema = typedMapping({
  url: z.preprocess((url) => (typeof url === "string" ? url.split(",") : url), z.array(origin).min(1, "is empty")),
  token: z
    .string()
    .trim()
    .regex(/^[!-~]+$/, "expected ASCII characters, with no spaces"),
  ca: z.string().includes("-----BEGIN CERTIFICATE-----", "expected a PEM certificate's text, not a path").optional(),
});

/** A client of the root service's API. It connects only when a method is called. */
export function createClient(options: ClientOptions): Client {
  const { url: urls, token, ca } = parseData("options", options, optionsSchema);
  const routes = createRouteClient(() => ({ urls, token, ca }));
  return { ...routes, waitFor: (answer, signal) => waitFor(routes, answer, { signal }) } as Client;
}
