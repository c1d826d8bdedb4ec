// The listing has one line for each thing that outsiders may rely on: `SUBJECT takes|gives PATH: KIND | KIND`.

/** The kinds of value that may stand at each place. `absent` is a kind too. */
export type Listing = Map<string, Set<string>>;

export const ABSENT = "absent";

export function add(listing: Listing, place: string, ...kinds: string[]): void {
  listing.set(place, new Set([...(listing.get(place) ?? []), ...kinds]));
}

export function fieldOf(place: string, name: string): string {
  return / (takes|gives)$/.test(place) ? `${place} ${name}` : `${place}.${name}`;
}

function lineOf(place: string, kinds: Iterable<string>): string {
  const sorted = [...kinds].sort((a, b) => Number(a === ABSENT) - Number(b === ABSENT) || (a < b ? -1 : 1));
  return `${place}: ${sorted.join(" | ")}`;
}

export function formatListing(listing: Listing): string {
  const places = [...listing.keys()].sort();
  const lines = places.map((place) => lineOf(place, listing.get(place) ?? []));
  return `# Written by \`npm run surface\`; see CONTRIBUTING.md.\n${lines.join("\n")}\n`;
}

export function parseListing(text: string): Listing {
  const lines = [...text.matchAll(/^([^#].*?): (.*)$/gm)];
  return new Map(lines.map(([, place = "", kinds = ""]) => [place, new Set(kinds.split(" | "))]));
}

function parentOf(place: string): string {
  return place.replace(/(\[\]|[ .][^ .]+)$/, "");
}

const isWord = (kind: string): boolean => kind.startsWith('"');

/** A caller may go on sending all that it sent, and is told nothing that it could not be told before but new words. */
function breakAt(place: string, was: Set<string>, is: Set<string>): string | undefined {
  const isInput = / takes\b/.test(place);
  const lost = [...was].filter((kind) => !is.has(kind) && (isInput || isWord(kind)));
  const gained = [...is].filter((kind) => !was.has(kind) && !isInput && !isWord(kind));
  if (lost.includes(ABSENT)) return "is now required";
  if (lost.length > 0) return `has lost ${lost.join(", ")}`;
  return gained.length > 0 ? `may now be ${gained.join(", ")}` : undefined;
}

export function compareListings(before: Listing, after: Listing): { breaks: string[]; additions: string[] } {
  const gone = [...before.keys()].filter((place) => !after.has(place));
  const breaks = gone.filter((place) => !gone.includes(parentOf(place))).map((place) => `${place}: is gone`);
  const additions: string[] = [];
  for (const [place, is] of after) {
    const was = before.get(place);
    const isNewDemand = !was && / takes .*[^\]]$/.test(place) && !is.has(ABSENT) && before.has(parentOf(place));
    const cause = was ? breakAt(place, was, is) : isNewDemand && "is new, and required";
    if (cause) breaks.push(`${place}: ${cause}`);
    else if (!was || lineOf(place, was) !== lineOf(place, is)) additions.push(lineOf(place, is));
  }
  return { breaks, additions };
}
