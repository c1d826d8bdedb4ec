import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { createProgram } from "../../dist/cli/program.js";
import { jsonSchemaOf } from "../../dist/protocol/files/json-schemas.js";
import { TestCluster } from "../../test/support/cluster.js";
import { listCommand } from "./commands.js";
import { listLibrary } from "./library.js";
import { compareListings, type Listing, parseListing } from "./listing.js";
import { listRoutes, listSchema, type OpenApi } from "./routes.js";

export const LISTING_FILE = new URL("../../test/surface/surface.txt", import.meta.url);
export const FILE_KINDS = ["cluster", "tenants"] as const;

async function servedOpenApi(): Promise<OpenApi> {
  const cluster = await TestCluster.start({ servers: 0 });
  try {
    return await (await fetch(`${cluster.read("root.url")}/v1/openapi.json`)).json();
  } finally {
    await cluster.stop();
  }
}

/** The surface of what is built in dist/, and how it differs from the checked-in listing. */
export async function surveySurface(): Promise<{ listing: Listing; breaks: string[]; additions: string[] }> {
  const listing: Listing = new Map();
  listCommand(listing, await createProgram());
  listRoutes(listing, await servedOpenApi());
  listLibrary(listing, fileURLToPath(new URL("../../dist/index.d.ts", import.meta.url)));
  for (const kind of FILE_KINDS) listSchema(listing, `${kind} file takes`, jsonSchemaOf(kind));
  return { listing, ...compareListings(parseListing(readFileSync(LISTING_FILE, "utf8")), listing) };
}
