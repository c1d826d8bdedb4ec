/** What each folder of src/ may import besides itself. docs/architecture.md draws the same table. */
const layers = {
  model: [],
  memory: ["model"],
  planner: ["model"],
  root: ["model", "memory", "planner"],
  protocol: ["model"],
  store: ["model"],
  service: ["model", "memory", "planner", "root", "protocol", "store"],
  sql: ["model", "planner", "root", "protocol", "service"],
  agent: ["model", "memory", "protocol", "hadoop"],
  gateway: ["model", "protocol"],
  oceanbase: ["model"],
  hadoop: ["model", "memory"],
  library: ["model", "memory", "planner", "protocol", "hadoop", "service"],
};

module.exports = {
  forbidden: [
    ...Object.entries(layers).map(([layer, allowed]) => ({
      name: `${layer}-imports`,
      severity: "error",
      from: { path: `^src/${layer}/` },
      to: { path: "^src/", pathNot: `^src/(${[layer, ...allowed].join("|")})/` },
    })),
    {
      name: "decisions-do-no-io",
      severity: "error",
      from: { path: "^src/(model|memory|planner|root|agent/core)/" },
      to: { dependencyTypes: ["core"] },
    },
    {
      name: "console-imports",
      severity: "error",
      from: { path: "^web/" },
      to: { path: "^src/", pathNot: "^src/(model|memory|planner|protocol)/" },
    },
    {
      name: "console-runs-in-a-browser",
      severity: "error",
      from: { path: "^web/" },
      to: { dependencyTypes: ["core"] },
    },
    {
      name: "only-declared-dependencies-ship",
      severity: "error",
      from: { path: "^src/" },
      to: { dependencyTypes: ["npm-dev", "npm-no-pkg", "npm-unknown"], dependencyTypesNot: ["type-only"] },
    },
    {
      name: "no-cycles",
      severity: "error",
      from: {},
      to: { circular: true, viaOnly: { dependencyTypesNot: ["type-only"] } },
    },
  ],
  options: {
    doNotFollow: { path: "node_modules" },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: "tsconfig.json" },
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "node", "default"] },
  },
};
