import { worstFirst } from "../../../warden/conf/finding.js";
import { refusalProblems } from "./check-asks.js";
import { bufferProblems, heapProblems, wasteProblems } from "./check-inside.js";
import { ignoredKeys, keyProblems } from "./check-keys.js";
import { enforcementProblems, nodeProblems, startUpProblems } from "./check-node.js";
import { queueProblems, rejections } from "./check-queues.js";
import { idleProblems, roomProblems } from "./check-room.js";
import { Configuration } from "./configuration.js";
import { readScene, type Scene } from "./containers.js";
import type { Installation } from "./installation.js";
import type { Problem } from "./problem.js";
import { optionProblems } from "./request.js";

interface Check {
  /** `limits`: the scheduler starts with its minimum and maximum. `cluster`: so it does, and they are not mere defaults. */
  readonly needs?: "limits" | "cluster";
  run(scene: Scene): readonly Problem[];
}

/** In the order of repair: what the files say, then the node, then what must fit on it, then what is inside that. */
const CHECKS: readonly Check[] = [
  { run: ({ configuration, cluster }) => ignoredKeys(configuration, cluster) },
  { run: ({ workloads }) => workloads.flatMap(({ problems }) => problems) },
  { run: ({ containers }) => containers.flatMap((container) => optionProblems(container.configuration, container)) },
  { run: ({ configuration, cluster }) => startUpProblems(configuration, cluster) },
  { needs: "cluster", run: ({ configuration, cluster }) => nodeProblems(configuration, cluster) },
  { needs: "limits", run: (scene) => [...(scene.queues?.problems ?? []), ...rejections(scene)] },
  {
    needs: "limits",
    run: ({ cluster, containers }) => containers.flatMap((container) => refusalProblems(cluster, container)),
  },
  {
    needs: "cluster",
    run: (scene) => [...roomProblems(scene), ...queueProblems(scene, "starting"), ...idleProblems(scene)],
  },
  {
    needs: "cluster",
    run: (scene) => worstFirst(scene.containers.flatMap((container) => wasteProblems(scene, container))),
  },
  {
    needs: "limits",
    run: ({ containers }) => [...containers.flatMap(heapProblems), ...containers.flatMap(bufferProblems)],
  },
  { needs: "cluster", run: (scene) => queueProblems(scene, "sharing") },
  {
    run: ({ configuration, containers }) =>
      configuration.installation.seesCluster ? enforcementProblems(configuration, containers) : [],
  },
];

export function problemsIn(scene: Scene): Problem[] {
  const { configuration, cluster } = scene;
  const limits = startUpProblems(configuration, cluster).length === 0;
  const met = { limits, cluster: limits && configuration.installation.seesCluster };
  const problems = CHECKS.flatMap(({ needs, run }) => (needs === undefined || met[needs] ? run(scene) : []));
  // Last to be worked out, because a value is known to be bad only once it has been read.
  return [...keyProblems(configuration), ...configuration.badValues, ...problems];
}

export function problemsOf(installation: Installation): Problem[] {
  return problemsIn(readScene(new Configuration(installation)));
}
