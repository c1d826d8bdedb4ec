// What OceanBase would answer now, for want of room.
import { countBy, unique } from "remeda";
import type { Cluster } from "../../../model/cluster.js";
import { describeFailedRules } from "../../../model/refusal.js";
import { addResources, growthFrom, NO_RESOURCES } from "../../../model/resources.js";
import type { Answer } from "../../../planner/questions/room/answer.js";
import { booksOf } from "../../../planner/rules/books.js";
import { shortages } from "../../../planner/rules/fit.js";
import type { Resize } from "../growth.js";
import { ownPlacement } from "../placement.js";
import { someOf } from "../queries.js";
import { expands, isActive, type Refusal } from "../rules/refusals.js";
import type { Survey } from "../survey.js";

const ERRORS = {
  4624: "a server lacks the room",
  4656: "there are more units than servers that take them",
  4733: "too few servers have room",
  4734: "every server already holds a unit of the tenant",
};

export function sharersOf({ sharers }: Resize): string {
  return someOf(unique(sharers.map(({ tenant, pool }) => tenant ?? `pool ${pool}`)));
}

/** ALTER RESOURCE UNIT grows every unit that has the config, at both ends of a migration. */
export function errorOfSharing(cluster: Cluster, survey: Survey, resize: Resize): Refusal | undefined {
  if (resize.sharers.length === 0 || !expands(resize)) return undefined;
  const [books, growth] = [booksOf(cluster), growthFrom(resize.before, resize.after)];
  const homes = [...resize.units, ...resize.sharers].flatMap(({ server, migratingTo }) =>
    [server, migratingTo ?? []].flat(),
  );
  const cause = `ALTER RESOURCE UNIT would also grow the units of ${sharersOf(resize)} that share the config`;
  for (const [address, count] of Object.entries(countBy(homes, (home) => home))) {
    const book = books.get(address);
    if (!book || !isActive(survey, address)) return { code: 4179, message: `${cause}, and ${address} is not active` };
    const total = Array.from({ length: count }).reduce((sum: typeof growth) => addResources(sum, growth), NO_RESOURCES);
    const short = shortages(book, total);
    if (short.length > 0)
      return { code: 4624, message: `${cause}, and ${address} lacks the room (${describeFailedRules(short)})` };
  }
  return undefined;
}

export function errorOfRoom(cluster: Cluster, { report, newUnits = [] }: Answer): Refusal | undefined {
  const refused = (code: keyof typeof ERRORS, place: string): Refusal => ({
    code,
    message: `${ERRORS[code]} (${place})`,
  });
  const homes = new Set(
    cluster.units.filter(({ tenant }) => tenant !== undefined && tenant === report.grows).map((unit) => unit.server),
  );
  const short =
    report.refusals?.filter(({ server, failed }) => homes.has(server) && failed.some((rule) => "needed" in rule)) ?? [];
  if (short.length > 0) return refused(4624, someOf(short.map(({ server }) => server)));
  for (const wanted of newUnits) {
    const placement = ownPlacement(cluster, wanted, report.grows === undefined);
    if (!("error" in placement)) continue;
    if (!wanted.runsOn) return refused(placement.error, `zone ${wanted.zone}`);
    // No statement makes a new unit on a chosen server, but MIGRATE UNIT asks for the same room.
    if (placement.error === 4733) return refused(4624, someOf(wanted.runsOn));
  }
  return undefined;
}
