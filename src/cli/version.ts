import { readFileSync } from "node:fs";

export const MANIFEST: { version: string; description: string } = JSON.parse(
  readFileSync(new URL("../../package.json", import.meta.url), "utf8"),
);
