import { z } from "zod";
import { ownerOf, type Cluster as Snapshot } from "../model/cluster.js";
import { InputError } from "../model/errors.js";
import { parsePositiveMilliCpu, parsePositiveSizeMb, parseSizeMb } from "../model/quantities.js";
import type { Refusal } from "../model/refusal.js";
import { NO_RESOURCES, type Resources, resized, type SizeChange } from "../model/resources.js";
import { booksOf } from "../planner/rules/books.js";
import { place as placeInZone, refusalFor } from "../planner/rules/place.js";
import { type Zone, zonesOf } from "../planner/rules/zones.js";
import { clusterFromFileData } from "../protocol/files/cluster-file.js";
import { parseData } from "../protocol/files/document.js";
import { parsedWith, typedMapping } from "../protocol/files/file-schema.js";
import type { Cluster } from "./cluster.js";

export interface NewUnit {
  /** May be left out where the cluster has one zone. */
  readonly zone?: string;
  /** In cores. */
  readonly cpu: number;
  /** Like `16G`. */
  readonly memory: string;
  readonly maxCpu?: number;
  readonly logDisk?: string;
  /** Keeps it off the servers of this tenant's other units. */
  readonly tenant?: string;
  /** Addresses or labels of the only servers that may hold it. */
  readonly runsOn?: readonly string[];
}

export type Placement =
  | { readonly server: string; readonly refusal?: undefined }
  | { readonly server?: undefined; readonly refusal: Refusal };

export const NEW_UNIT_FIELDS = {
  zone: z.string().optional(),
  cpu: parsedWith(parsePositiveMilliCpu),
  memory: parsedWith(parsePositiveSizeMb),
  maxCpu: parsedWith(parsePositiveMilliCpu).optional(),
  logDisk: parsedWith(parseSizeMb).optional(),
  tenant: z.string().optional(),
  runsOn: z.array(z.string()).optional(),
};
const newUnitSchema = typedMapping(NEW_UNIT_FIELDS);

export function sizeAsked(asked: SizeChange): Resources {
  const size = resized(NO_RESOURCES, asked);
  if (size.maxMilliCpu < size.milliCpu) throw new InputError("maxCpu is under cpu");
  return size;
}

export function zoneAsked(cluster: Snapshot, name: string | undefined): Zone {
  const zones = zonesOf(cluster);
  const [zone, other] = zones.filter((each) => each.name === (name ?? each.name));
  if (zone && !other) return zone;
  const cause = name === undefined ? "name a zone" : `there is no zone ${name}`;
  throw new InputError(`${cause}; the zones are ${zones.map((each) => each.name).join(", ") || "none"}`);
}

/** The least loaded server where the unit fits now, or each rule that each server fails. */
export function place(cluster: Cluster, unit: NewUnit): Placement {
  const asked = parseData("unit", unit, newUnitSchema);
  const zone = zoneAsked(clusterFromFileData(cluster), asked.zone);
  const books = [...booksOf(zone).values()];
  const demand = { size: sizeAsked(asked), owner: ownerOf({ id: -1, tenant: asked.tenant }), runsOn: asked.runsOn };
  const book = placeInZone(books, demand);
  return book ? { server: book.server.address } : { refusal: refusalFor(zone.name, books, demand) };
}
