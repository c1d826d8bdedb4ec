// An agent to be killed: launches FOLDER's workloads 0 to COUNT, each of which appends its id to the file `ran`.
import { join } from "node:path";
import { openWorkloads } from "../../../dist/agent/workload/workloads.js";

const [folder, count] = process.argv.slice(2);
const workloads = await openWorkloads(join(folder, "workloads"), { ended() {}, nearLimit() {} });
const known = workloads.list().length;
for (let id = 0; id < Number(count); id++) {
  if (id === known) console.log("launching");
  const command = ["/bin/sh", "-c", `echo ${id} >>ran; exit ${id}`];
  await workloads.launch({ id: String(id), log: "all", command, env: {}, cwd: folder });
}
workloads.close();
