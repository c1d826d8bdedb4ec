// Started by cgroups.js under various units. Runs one hog, and writes how that went to the file named.
import { mkdtempSync, writeFileSync } from "node:fs";
import { openWorkloads } from "./dist/agent/workload/workloads.js";

const workloads = await openWorkloads(mkdtempSync("/tmp/agent-"), {
  nearLimit() {},
  ended(_, ending) {
    writeFileSync(process.argv[2], JSON.stringify({ ...workloads.enforcement, killedBy: ending.kill?.by }));
    workloads.close();
  },
});
const command = ["sh", "-c", "dd if=/dev/zero bs=60M count=1 | sleep 600"];
await workloads.launch({ id: "hog", log: "hog", command, env: {}, cwd: "/", limitMb: 30 });
