import { isAlias, isMap, isNode, isScalar, isSeq, parseDocument } from "yaml";
import { InputError } from "../../../model/errors.js";
import { lineFinder } from "../../../warden/conf/files.js";

/** A value of a JSON or YAML file, with its line. */
export interface Tree {
  /** Its key in the mapping that holds it, and otherwise empty. */
  readonly name: string;
  readonly line: number;
  /** For a scalar, as it is written. */
  readonly text?: string;
  readonly children: readonly Tree[];
}

const MAX_DEPTH = 100;
const MAX_VALUES = 500_000;

export function readTree(file: string, text: string): Tree {
  const lineAt = lineFinder(text);
  const document = parseDocument(text, {
    schema: "failsafe",
    uniqueKeys: false,
    prettyErrors: false,
    logLevel: "error",
  });
  const [error] = document.errors;
  if (error) throw new InputError(`${file}:${lineAt(error.pos[0])}: it is neither JSON nor YAML (${error.message})`);
  let values = 0;
  const treeOf = (given: unknown, key: unknown, depth: number): Tree => {
    if (depth > MAX_DEPTH) throw new InputError(`${file}: it nests deeper than the limit of ${MAX_DEPTH}`);
    if (++values > MAX_VALUES) throw new InputError(`${file}: it has more than the limit of ${MAX_VALUES} values`);
    const node = isAlias(given) ? given.resolve(document) : given;
    const start = [key, given].find(isNode)?.range?.[0] ?? 0;
    const own = { name: isScalar(key) ? String(key.value) : "", line: lineAt(start) };
    if (isMap(node)) return { ...own, children: node.items.map((pair) => treeOf(pair.value, pair.key, depth + 1)) };
    if (isSeq(node)) return { ...own, children: node.items.map((item) => treeOf(item, undefined, depth + 1)) };
    return { ...own, text: isScalar(node) ? String(node.value ?? "") : "", children: [] };
  };
  return treeOf(document.contents, undefined, 0);
}

/** The SDKs, CloudFormation and Terraform spell the same fields in different ways, so case and `_` do not count. */
export function field(tree: Tree | undefined, ...names: string[]): Tree | undefined {
  return tree?.children.findLast(({ name }) => names.includes(name.toLowerCase().replaceAll("_", "")));
}

/** The tree itself, then all below it, except below those that `stopsAt`. */
export function descendants(tree: Tree, stopsAt: (tree: Tree) => boolean = () => false): Tree[] {
  const found: Tree[] = [];
  const visit = (next: Tree): void => {
    found.push(next);
    if (next === tree || !stopsAt(next)) next.children.forEach(visit);
  };
  visit(tree);
  return found;
}
