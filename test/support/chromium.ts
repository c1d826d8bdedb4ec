import { chromium } from "playwright-core";
import { requireProgram } from "./programs.js";

const QUIET = [
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

/** The system's own Chromium, with no traffic of its own. */
export function launchChromium(flags: string[] = []) {
  return chromium.launch({ executablePath: requireProgram("chromium", "chromium"), args: [...QUIET, ...flags] });
}
