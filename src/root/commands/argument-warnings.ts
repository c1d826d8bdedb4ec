// No shell reads a service's commands, so what was written for one reaches the program as it stands.
import { type ServiceSpec, variableNamesOf } from "../../model/tenant.js";
import { didYouMean } from "../../model/text.js";

const WHOLE_VARIABLE = /^(?:-[\w.-]+=)?(\$(?:([A-Z_]\w{0,63})|\{(\w{1,64})\}))$/;
const CURLY_QUOTED = /^(“.*”|‘.*’)$/s;
const SHELL = /(^|\/)(ba|da|a|k|z)?sh$/;
const SHOWN_LENGTH = 80;

function problemWith(word: string, service: ServiceSpec): string | undefined {
  if (CURLY_QUOTED.test(word))
    return `${word.slice(0, SHOWN_LENGTH)} is passed with its curly quotes; write straight ones`;
  const [, written, bare, braced] = WHOLE_VARIABLE.exec(word) ?? [];
  const name = bare ?? braced;
  if (name === undefined) return undefined;
  const filled = variableNamesOf(service);
  const standing = `${written} is passed as it stands, since no shell reads the command`;
  if (filled.includes(name)) return bare && `${standing}; write "\${${name}}"`;
  if (Object.hasOwn(service.env, name)) return `${standing}, and env is never filled into arguments`;
  return `${standing}, and Ballast fills in no ${name}${didYouMean(name, filled)}`;
}

function isScript(words: readonly string[], position: number): boolean {
  return /^-[a-z]*c$/.test(words[position - 1] ?? "") && words.slice(0, position).some((word) => SHELL.test(word));
}

export function argumentWarnings(service: ServiceSpec): string[] {
  return (["command", "init", "ready"] as const).flatMap((key) =>
    (service[key] ?? []).flatMap((word, position, words) => {
      const problem = problemWith(word, service);
      return problem && !isScript(words, position) ? `in service.${key}, ${problem}` : [];
    }),
  );
}
