import { InputError } from "../model/errors.js";
import type { Refusal } from "../model/refusal.js";
import type { Chosen, WrittenSize } from "../model/resources.js";
import { newQuestion } from "../planner/questions/room/checks.js";
import { readValues } from "../planner/questions/typed.js";
import { booksOf } from "../planner/rules/books.js";
import { demandOf } from "../planner/rules/fit.js";
import { place as placeInZone, refusalFor } from "../planner/rules/place.js";
import { clusterFromFileData } from "../protocol/files/cluster-file.js";
import type { Cluster } from "./cluster.js";
import { NEW_UNIT_KEYS, namesIn, questionIn } from "./question.js";

/** Cores are numbers, and sizes are text like `16G`. */
export interface NewUnit extends WrittenSize<Chosen> {
  /** May be left out where the cluster has one zone. */
  readonly zone?: string;
  /** Keeps it off the servers of this tenant's other units. */
  readonly tenant?: string;
  /** Addresses or labels of the only servers that may hold it. */
  readonly runsOn?: readonly string[];
}

export type Placement =
  | { readonly server: string; readonly refusal?: undefined }
  | { readonly server?: undefined; readonly refusal: Refusal };

/** The least loaded server where the unit fits now, or each rule that each server fails. */
export function place(cluster: Cluster, unit: NewUnit): Placement {
  const nameOf = namesIn("unit");
  const values = readValues({ goal: "room", ...questionIn("unit", unit, NEW_UNIT_KEYS) }, nameOf);
  const missing = (["cpu", "memory"] as const).find((key) => values[key] === undefined);
  if (missing) throw new InputError(`${nameOf(missing)}: is missing`);
  const question = newQuestion(clusterFromFileData(cluster), values, nameOf);
  const [zone, other] = question.zones;
  if (!zone || other)
    throw new InputError(`name a zone; the zones are ${question.zones.map(({ name }) => name).join(", ") || "none"}`);
  const [books, demand] = [[...booksOf(zone).values()], demandOf(question)];
  const book = placeInZone(books, demand);
  return book ? { server: book.server.address } : { refusal: refusalFor(zone.name, books, demand) };
}
