import { readFileSync } from "node:fs";

export const MANIFEST: { version: string; description: string; engines: { node: string } } = JSON.parse(
  readFileSync(new URL("../../package.json", import.meta.url), "utf8"),
);
