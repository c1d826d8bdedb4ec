// Rewrites the listing and schemas/. A break is written only with --break.
import { writeFileSync } from "node:fs";
import { jsonSchemaOf } from "../../dist/protocol/files/json-schemas.js";
import { formatListing } from "./listing.js";
import { FILE_KINDS, LISTING_FILE, surveySurface } from "./surface.js";

const { listing, breaks, additions } = await surveySurface();
for (const line of additions) console.log(`added  ${line}`);
for (const line of breaks) console.log(`BREAK  ${line}`);
if (breaks.length > 0 && !process.argv.includes("--break")) {
  console.error("Nothing was written. Undo each break, or accept them with: npm run surface -- --break");
  process.exit(1);
}
writeFileSync(LISTING_FILE, formatListing(listing));
for (const kind of FILE_KINDS) {
  const path = new URL(`../../schemas/${kind}.schema.json`, import.meta.url);
  writeFileSync(path, `${JSON.stringify(jsonSchemaOf(kind), null, 2)}\n`);
}
