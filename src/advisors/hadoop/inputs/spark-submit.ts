import { dirname, isAbsolute, join } from "node:path";
import { InputError } from "../../../model/errors.js";
import { didYouMean } from "../../../model/text.js";
import { kindOf } from "../../../warden/conf/files.js";
import { type Finding, type Setting, shortPlaceText } from "../../../warden/conf/finding.js";
import { readProperties } from "../../../warden/conf/properties.js";
import { readShellFile, type ShellVariables, UNKNOWN } from "../shell.js";
import { isMemoryKey } from "../yarn/defaults.js";
import { currentName, SPARK_OPTIONS, SPARK_SCRIPT, SPARK_VARIABLES } from "../yarn/keys.js";
import { type Argument, findCommands, type ScriptCommand } from "./commands.js";
import type { Input } from "./input.js";

export const LAUNCHER_SIGN = /\b(spark\d?-(submit|shell|sql)|pyspark\d?)\b/;
const LAUNCHER = /(?:^|[/\\])(spark\d?-(?:submit|shell|sql)|pyspark\d?)(?:\.cmd)?$/;
/** Commands that name a launcher and do not run it. */
const MENTIONING = /^(echo|printf|which|type|command|hash|test|\[|ls|cd|cp|ln|chmod|grep|pgrep|alias|pip3?|conda)$/;
const APPLICATION = /\.(py|jar|r)$/i;
const SWITCHES = ["--supervise", "--verbose", "-v", "--load-spark-defaults"];
/** With these it starts no job. */
const QUERIES = ["--version", "--help", "-h", "--kill", "--status"];
const OPTIONS = [
  ...Object.keys(SPARK_OPTIONS),
  ...["--conf", "-c", "--properties-file", "--extra-properties-file", "--class", "--name", "--remote"],
  ...["--archives", "--files", "--py-files", "--jars", "--packages", "--exclude-packages", "--repositories"],
  ...["--driver-class-path", "--driver-default-class-path", "--driver-library-path", "--total-executor-cores"],
  ...["--keytab", "--principal", "--proxy-user"],
];

interface Option extends Argument {
  readonly value: string;
}

interface Parsed {
  readonly options: Option[];
  readonly application?: Argument;
  /** The application's own arguments. */
  readonly rest: readonly Argument[];
  readonly fault?: readonly [word: Argument, cause: string, fix: string];
  /** A word that may hold options, and that only running the script would tell. */
  readonly hidden?: Argument;
}

function nameOf({ text }: Argument): string {
  return text.startsWith("--") ? (text.split("=", 1)[0] ?? "") : text;
}

/** A shell has no application, and passes on the options that it does not know. */
function parseArguments(words: readonly Argument[], isShell: boolean): Parsed {
  const options: Option[] = [];
  let hidden: Argument | undefined;
  const lastTelling = words.findLastIndex((word) => OPTIONS.includes(nameOf(word)) || APPLICATION.test(word.text));
  for (let index = 0, word = words[0]; word !== undefined; word = words[++index]) {
    const name = nameOf(word);
    const refused = (cause: string, fix: string): Parsed => ({ options, rest: [], fault: [word, cause, fix] });
    if (SWITCHES.includes(name) || QUERIES.includes(name)) options.push({ ...word, text: name, value: "" });
    else if (OPTIONS.includes(name)) {
      const value = name === word.text ? words[++index]?.text : word.text.slice(name.length + 1);
      if (value === undefined) return refused(`${name} has no value`, "Give it one.");
      options.push({ ...word, text: name, value });
    } else if (word.text === UNKNOWN && (isShell || index < lastTelling)) hidden ??= word;
    else if (/^[\u2010-\u2015]/.test(name))
      return refused(`${name} starts with a typographic dash`, "Type two hyphens.");
    else if (name.trim() === "") return refused("a space follows a backslash, or a word is empty", "Remove it.");
    else if (isShell) continue;
    else if (!name.startsWith("-")) return { options, hidden, application: word, rest: words.slice(index + 1) };
    else return refused(`it has no option ${name}`, `Correct the option${didYouMean(name, OPTIONS) || "."}`);
  }
  return { options, hidden, rest: [] };
}

function refusal(file: string, line: number, cause: string, fix: string): Finding {
  const message = `spark-submit stops at this line: ${cause}.`;
  return { code: "bad-command", severity: "error", at: { file, line }, message, fix };
}

function misplaced(file: string, { application, rest }: Parsed): Finding[] {
  const late = rest.find(
    (word, index) =>
      Object.hasOwn(SPARK_OPTIONS, nameOf(word)) ||
      (word.text === "--conf" && isMemoryKey(rest[index + 1]?.text.split("=", 1)[0] ?? "")),
  );
  if (late === undefined) return [];
  const message = `${nameOf(late)} comes after ${application?.text.replaceAll(UNKNOWN, "...")}, so it goes to the application and Spark never sees it.`;
  const fix = "Move Spark's options before the application.";
  return [{ code: "ignored-key", severity: "warning", at: { file, line: late.line }, message, fix }];
}

/** The job that a command starts, if it is one of Spark's launchers, perhaps behind `sudo`, `nohup` or the like. */
export function readLaunch(file: string, { words, variable }: ScriptCommand): Input | undefined {
  const start = words.findIndex(({ text }) => LAUNCHER.test(text));
  const launcher = words[start];
  if (launcher === undefined || MENTIONING.test(words[0]?.text ?? "")) return undefined;
  const isShell = !launcher.text.includes("-submit");
  const parsed = parseArguments(words.slice(start + 1), isShell);
  const { options, application, fault, hidden } = parsed;
  if (options.some(({ text }) => QUERIES.includes(text))) return undefined;
  const findings = fault ? [refusal(file, fault[0].line, fault[1], fault[2])] : misplaced(file, parsed);
  const unknown = hidden ? [`the options at ${shortPlaceText({ file, line: hidden.line })}`] : [];
  const [fromFiles, confs, flags]: [Setting[], Setting[], Setting[]] = [[], [], []];
  for (const { text, value, line } of options) {
    if (Object.hasOwn(SPARK_OPTIONS, text)) flags.push({ key: text, value, file, line });
    if (text.endsWith("properties-file")) {
      const path = isAbsolute(value) ? value : join(dirname(file), value);
      // Two slashes name another machine on Windows.
      if (!/^[\\/]{2}/.test(path) && kindOf(path) === "file")
        for (const setting of readProperties(path)) fromFiles.push(setting);
      else unknown.push(`the properties file named at ${shortPlaceText({ file, line })}`);
    }
    if (text !== "--conf" && text !== "-c") continue;
    const [key = ""] = value.split("=", 1);
    if (key.includes(UNKNOWN)) unknown.push(`the key at ${shortPlaceText({ file, line })}`);
    else if (key === value)
      findings.push(refusal(file, line, `${text} ${key} has no =`, "Write KEY=VALUE, with no spaces."));
    else confs.push({ key, value: value.slice(key.length + 1), file, line });
  }
  const given = new Set([...confs, ...flags].map(({ key }) => currentName(key)));
  const variables = Object.entries(SPARK_VARIABLES).flatMap(([name, key]) =>
    given.has(key) ? [] : (variable(name) ?? []),
  );
  const has = (option: string): boolean => options.some(({ text }) => text === option);
  const named = isShell
    ? launcher.text
    : (APPLICATION.exec(application?.text ?? "")?.[0] ?? (has("--class") ? "" : undefined));
  const job = {
    file,
    line: launcher.line,
    lastLine: words.reduce((last, { line }) => Math.max(last, line), launcher.line),
    settings: [...variables, ...fromFiles, ...[...confs, ...flags].map((setting) => ({ ...setting, overlay: true }))],
    python: named === undefined ? undefined : /\.py$|pyspark\d?$/.test(named),
    skipsDefaults: has("--properties-file") && !has("--load-spark-defaults"),
  };
  return { jobs: [job], findings, unknown };
}

/** Every job that a script may submit. */
export function readSubmitScript(file: string, text: string): Input[] {
  const inputs: Input[] = [];
  const findings = findCommands(file, text, (command) => {
    const [first] = command.words;
    const launch = readLaunch(file, command);
    if (launch) inputs.push(launch);
    else if (first && OPTIONS.includes(nameOf(first))) {
      const message = `The shell takes ${nameOf(first)} for a new command, so spark-submit sees nothing from here on.`;
      const fix = "End the line before it with a backslash, with no space or comment after that.";
      inputs.push({
        findings: [{ code: "bad-command", severity: "error", at: { file, line: first.line }, message, fix }],
      });
    }
  });
  if (!inputs.some(({ jobs }) => jobs))
    throw new InputError(`${file}: it names a Spark launcher, but no command in it can be seen to run one`);
  const broken = findings.filter(({ code }) => code === "malformed-script");
  return [
    ...inputs,
    { findings: broken, unknown: broken.map(({ at = { file } }) => `the script from ${shortPlaceText(at)} on`) },
  ];
}

/** The variables of spark-env.sh that spark-submit reads. One that is set under an open condition is not known. */
export function readSparkScript(file: string, text: string): Input {
  const variables: ShellVariables = new Map();
  const broken = readShellFile(file, variables, text).filter(({ code }) => code === "malformed-script");
  const settings = Object.keys(SPARK_VARIABLES)
    .flatMap((name) => variables.get(name) ?? [])
    .map(({ conditional, ...setting }) => (conditional ? { ...setting, value: UNKNOWN } : setting));
  const unknown = broken.map(({ at = { file } }) => `the script from ${shortPlaceText(at)} on`);
  return { sections: [{ name: SPARK_SCRIPT, settings }], unknown };
}
