import type { Finding, Setting } from "../../../warden/conf/finding.js";
import { isMemoryKey } from "../yarn/defaults.js";
import { FLINK_FILE } from "../yarn/keys.js";
import type { Input } from "./input.js";
import type { Tree } from "./tree.js";

export const FLINK_SIGN = /^\s*(job|task)manager[.:]/m;

/** flink-conf.yaml is not read as YAML: each line stands alone, and only a colon with a space ends its key. */
export function readFlinkLines(file: string, text: string): Input {
  const settings: Setting[] = [];
  const findings: Finding[] = [];
  text.split("\n").forEach((whole, index) => {
    const at = { file, line: index + 1 };
    const content = whole.replace(/#.*/, "").trim();
    const colon = content.indexOf(": ");
    if (colon > 0)
      settings.push({ ...at, key: content.slice(0, colon).trim(), value: content.slice(colon + 2).trim() });
    const [, key = "", value = ""] = (colon < 0 && /^([\w.-]+)\s*[:=\s]\s*(\S.*)$/.exec(content)) || [];
    if (!isMemoryKey(key)) return;
    const message = `Flink skips this line, as no colon and space follow ${key}.`;
    findings.push({ code: "ignored-key", severity: "warning", at, message, fix: `Write it as ${key}: ${value}` });
  });
  return { sections: [{ name: FLINK_FILE, settings }], findings };
}

/** config.yaml, from Flink 1.19 on, where a key may be split over nested mappings. */
export function readFlinkTree(file: string, tree: Tree): Input {
  const settingsIn = ({ children }: Tree, prefix: string): Setting[] =>
    children.flatMap((child) => {
      const key = prefix + child.name;
      return child.text === undefined
        ? settingsIn(child, `${key}.`)
        : [{ key, value: child.text, file, line: child.line }];
    });
  return { sections: [{ name: FLINK_FILE, settings: settingsIn(tree, "") }] };
}
