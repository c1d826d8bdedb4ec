import { addressSortKey } from "./address.js";

/** Makes each key once: making two for every comparison would be most of what sorting a large zone costs. */
export function sortByAddress<Item>(items: readonly Item[], addressOf: (item: Item) => string): Item[] {
  return items
    .map((item) => ({ item, key: addressSortKey(addressOf(item)) }))
    .sort((a, b) => (a.key < b.key ? -1 : Number(a.key > b.key)))
    .map(({ item }) => item);
}
