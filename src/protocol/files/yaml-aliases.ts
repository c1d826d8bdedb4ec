// The parser allows an anchor a hundred uses, and searches the whole file for each. This limits the outcome instead.
import { isAlias, isCollection, isMap, isPair, isScalar, isSeq, type Node } from "yaml";
import { didYouMean } from "../../model/text.js";

/** In characters, with each node counted as a short line. */
const MAX_REPEATED_SIZE = 32 * 1024 * 1024;
const NODE_SIZE = 16;

export function isMergeKey(key: unknown): boolean {
  return isScalar(key) && typeof key.value === "symbol";
}

/** Puts in each alias's place the node that it names. */
export function inlineAliases(top: unknown, refuse: (at: Node, cause: string) => never): void {
  const anchors = new Map<string, { node: unknown; size: number }>();
  let [size, repeatedSize] = [0, 0];

  const inlined = (node: unknown): unknown => {
    const sizeBefore = size;
    if (isAlias(node)) {
      const hint = (): string => didYouMean(node.source, anchors.keys()) || "; put text that starts with * in quotes";
      const anchor = anchors.get(node.source) ?? refuse(node, `no anchor &${node.source} ends before this${hint()}`);
      size += anchor.size;
      repeatedSize += anchor.size;
      if (repeatedSize > MAX_REPEATED_SIZE) refuse(node, "the file's aliases repeat more than 32M");
      return anchor.node;
    }
    if (isPair(node)) {
      [node.key, node.value] = [inlined(node.key), inlined(node.value)];
      const sources = isSeq(node.value) ? node.value.items : [node.value];
      if (isMergeKey(node.key) && !sources.every(isMap))
        refuse(node.key as Node, "<< merges only mappings; write <<: *NAME, or <<: [*ONE, *OTHER]");
    } else if (isCollection(node) || isScalar(node)) {
      size += NODE_SIZE + (isScalar(node) ? String(node.source).length : 0);
      if (isCollection(node)) node.items = node.items.map(inlined);
      if (node.anchor) anchors.set(node.anchor, { node, size: size - sizeBefore });
    }
    return node;
  };
  inlined(top);
}
