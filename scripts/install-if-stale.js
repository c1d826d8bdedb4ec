// Lets `npm start` and `npm test` work on a fresh clone, and after a pull that changed the dependencies.
import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";

const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (modified("node_modules/.package-lock.json") < modified("package-lock.json")) {
  console.error("Installing and building, which takes a minute the first time.");
  const install = spawnSync("npm ci --include=dev --no-audit --no-fund", { shell: true, stdio: ["ignore", 2, 2] });
  process.exitCode = install.status ?? 1;
}
