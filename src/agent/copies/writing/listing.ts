// What the copy holds, for a sender that does not know.
import { closeSync, constants, openSync, readdirSync } from "node:fs";
import { Beneath, FILE_FLAGS, openFolder, placeOf } from "../files/beneath.js";
import { inodeOf } from "../files/stat.js";
import { tagsOfFile } from "../files/tags.js";
import { walk } from "../files/walk.js";
import { BATCH_BYTES, SPAN_BYTES } from "../transfer/limits.js";
import type { Listed, RequestOf, ResultOf, Tagging } from "../transfer/wire.js";

const PAGE_CHARACTERS = 64 * 1024;
const ENTRY_CHARACTERS = 100;

export function countEntries(place: string | Buffer): number {
  const folder = openFolder(place);
  const entries = readdirSync(placeOf(folder), { encoding: "latin1", withFileTypes: true });
  const count = entries.reduce(
    (sum, entry) => sum + (entry.isDirectory() ? countEntries(placeOf(folder, entry.name)) : 1),
    1,
  );
  closeSync(folder);
  return count;
}

/** Last first. A file that also has a name outside the folder must not be written to, so it is listed as no file. */
async function listAll(top: string): Promise<Listed[]> {
  const entries: Listed[] = [];
  const namesUnseen = new Map<string | undefined, number>();
  await walk(top, (path, stat) => {
    const kind = stat.kind === "file" || stat.kind === "folder" ? stat.kind : "other";
    const inode = kind === "file" && stat.links > 1 ? inodeOf(stat) : undefined;
    if (inode !== undefined) namesUnseen.set(inode, (namesUnseen.get(inode) ?? stat.links) - 1);
    entries.push({ path, kind, sizeBytes: stat.sizeBytes, inode });
  });
  for (const entry of entries) if (namesUnseen.get(entry.inode)) entry.kind = "other";
  return entries.reverse();
}

export class Listing {
  private untold: Listed[] = [];

  constructor(private readonly top: string) {}

  /** After the last page it starts again. */
  async nextPage(tagging: Tagging): Promise<ResultOf<"list">> {
    if (this.untold.length === 0) this.untold = await listAll(this.top);
    const [entries, beneath]: [Listed[], Beneath] = [[], new Beneath(this.top)];
    for (let [characters, readBytes] = [0, 0]; characters < PAGE_CHARACTERS && readBytes < SPAN_BYTES; ) {
      const entry = this.untold.pop();
      if (!entry) break;
      if (entry.kind === "file" && entry.sizeBytes <= BATCH_BYTES) {
        entry.tags = tagsAt(beneath, { path: entry.path, offset: 0, length: entry.sizeBytes, tagging });
        readBytes += entry.sizeBytes;
      }
      characters += ENTRY_CHARACTERS + entry.path.length;
      entries.push(entry);
    }
    beneath.close();
    return { entries, more: this.untold.length > 0 };
  }

  tag(request: RequestOf<"tag">): ResultOf<"tag"> {
    const beneath = new Beneath(this.top);
    const tags = tagsAt(beneath, request);
    beneath.close();
    return { tags };
  }
}

function tagsAt(beneath: Beneath, { path, offset, length, tagging }: Omit<RequestOf<"tag">, "type">): string {
  const file = openSync(beneath.placeOf(path), FILE_FLAGS | constants.O_RDONLY);
  const tags = tagsOfFile(file, offset, length, tagging);
  closeSync(file);
  return tags.toString("base64");
}
