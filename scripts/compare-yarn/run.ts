// Compares `yarn check` with Hadoop's, Spark's and Flink's own classes, on generated folders. docs/internals/promises.md says how.
// Usage: npx tsx scripts/compare-yarn/run.ts --spark JARS --flink JARS --work FOLDER [--from SEED] [--count N]
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { checkYarn } from "../../src/advisors/hadoop/yarn/check.js";
import { readInstallation } from "../../src/advisors/hadoop/yarn/installation.js";
import { findConfiguration } from "../../src/warden/conf/folders.js";
import { generate, KINDS } from "./generate.js";

interface Answer {
  readonly exception?: string;
  readonly containers?: Record<
    string,
    { askedMb: number; vcores: number; heapMb: number | null; grantedMb: number | null }
  >;
}

/** Errors that show only in a running JVM or scheduler, which the classes cannot confirm. */
const AT_RUN_TIME = ["heap-above-container", "sort-buffer-too-large", "bad-jvm-option"];
const REFUSALS = ["above-maximum", "no-node-fits"];

/** Bash itself reads the generated scripts, with a function in the place of spark-submit. */
const READ_SCRIPTS = `
spark-submit() { printf '%s\\n' "$@" > arguments; }
for folder in "$@"; do (
  cd "$folder"; set -a
  if [ -f spark-env.sh ]; then . ./spark-env.sh; fi
  for name in \${!SPARK_@} \${!DEPLOY_@}; do echo "$name=\${!name}"; done > environment
  if [ -f submit.sh ]; then . ./submit.sh; else spark-submit local:/job.py; fi
) done`;

const text = { type: "string" } as const;
const { values } = parseArgs({ options: { spark: text, flink: text, work: text, from: text, count: text } });
if (!values.spark || !values.flink || !values.work) throw new Error("give --spark JARS --flink JARS --work FOLDER");
const work = resolve(values.work);
const cases = Array.from({ length: Number(values.count ?? 3000) }, (_, index) => {
  const seed = Number(values.from ?? 1) + index;
  const kind = KINDS[seed % KINDS.length] ?? "mapreduce";
  return { seed, kind, name: `${seed}-${kind}` };
});

function askTheClasses(): void {
  for (const { seed, kind, name } of cases) {
    mkdirSync(join(work, name), { recursive: true });
    for (const [file, content] of Object.entries(generate(seed, kind))) writeFileSync(join(work, name, file), content);
  }
  const env = { PATH: process.env.PATH, HADOOP_CONF_DIR: work, SPARK_LOCAL_IP: "127.0.0.1" };
  const sparkCases = cases.filter(({ kind }) => kind === "spark").map(({ name }) => name);
  execFileSync("bash", ["-c", READ_SCRIPTS, "bash", ...sparkCases], { cwd: work, env, stdio: "inherit" });
  // With a hosts file of its own, the JVM asks no name server.
  writeFileSync(join(work, "hosts"), `127.0.0.1 localhost ${hostname()}\n`);
  writeFileSync(join(work, "log4j2.properties"), "appender.a.type=Null\nappender.a.name=a\nrootLogger=off, a\n");
  const classPath = `${resolve(values.spark ?? "")}/*:${resolve(values.flink ?? "")}/*`;
  const source = fileURLToPath(new URL("Reference.java", import.meta.url));
  execFileSync("javac", ["-proc:none", "-nowarn", "-cp", classPath, "-d", work, source], { stdio: "inherit" });
  const options = ["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djdk.net.hosts.file=hosts", "-Djava.io.tmpdir=."];
  const args = [...options, "-cp", `.:${classPath}`, "Reference", work, ...cases.map(({ name }) => name)];
  execFileSync("java", args, { cwd: work, env, stdio: "inherit" });
}

function differenceIn(folder: string, { exception, containers = {} }: Answer): string | undefined {
  const paths = [folder, join(folder, "submit.sh")].filter(existsSync);
  const version = { major: 3, minor: 4 } as const;
  const report = checkYarn(
    readInstallation(findConfiguration(paths, { takesFiles: true }), { warden: false, version }),
  );
  const errors = report.findings.filter(({ severity, code }) => severity === "error" && !AT_RUN_TIME.includes(code));
  if (exception !== undefined) return errors.length > 0 ? undefined : `no error, but ${exception.split("\n")[0]}`;
  const refused = Object.values(containers).some(({ grantedMb }) => grantedMb === null);
  const unfounded = errors.find(({ code }) => !(refused && REFUSALS.includes(code)));
  if (unfounded) return `no exception, but ${unfounded.code}: ${unfounded.message}`;
  for (const [name, figures] of Object.entries(containers)) {
    const own = report.containers.find((container) => container.name === name);
    for (const figure of ["askedMb", "vcores", "heapMb", "grantedMb"] as const)
      if (own?.[figure] !== figures[figure]) return `${name} ${figure} is ${own?.[figure]}, not ${figures[figure]}`;
  }
  return undefined;
}

// The answers are kept, so that a run after a change to Ballast needs no JVM.
if (!existsSync(join(work, "answers.json"))) askTheClasses();
const answers: Answer[] = JSON.parse(readFileSync(join(work, "answers.json"), "utf8"));
if (answers.length !== cases.length) throw new Error(`${work} holds another run; name a new folder`);
const differences = cases.flatMap(({ name }, index) => {
  const difference = differenceIn(join(work, name), answers[index] ?? {});
  return difference === undefined ? [] : `${name}: ${difference}`;
});
const stopped = answers.filter(({ exception }) => exception !== undefined).length;
const compared = answers.flatMap(({ containers = {} }) => Object.keys(containers)).length;
console.log(differences.join("\n"));
console.log(
  `${cases.length} folders: ${stopped} stop a program, the rest have ${compared} containers; ${differences.length} differ`,
);
process.exitCode = differences.length > 0 ? 1 : 0;
