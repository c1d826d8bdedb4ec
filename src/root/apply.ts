import { Refused } from "../model/refused.js";
import { MAX_WAIT_MS } from "../protocol/api/paths.js";
import type { RouteInput, RouteOutput } from "../protocol/api/routes.js";
import type { ApplyView } from "../protocol/api/views.js";
import { applyFile } from "./core/operations/apply.js";
import { operationNumbered } from "./core/operations/begin.js";
import type { CommandOptions } from "./core/root.js";
import { changesToMakeRoom, isScattered, noRoomFound, searchForRoom } from "./core/zones/room.js";
import type { RootService } from "./root-service.js";

/** Where room must be made, it shows the moves of the first round. */
async function preview(service: RootService, input: RouteInput<"apply">, options: CommandOptions): Promise<ApplyView> {
  try {
    const plain = { ...input, makeRoom: false };
    return {
      ...(await service.execute((state) => applyFile(state, plain), { ...options, dryRun: true })),
      applied: false,
    };
  } catch (error) {
    if (!(input.makeRoom && isScattered(error))) throw error;
    const found = await service.search(await service.read((state) => searchForRoom(state, error.wanted)));
    if ("reason" in found) throw noRoomFound(error, found.reason);
    return { applied: false, changes: changesToMakeRoom(error.wanted, found), warnings: [] };
  }
}

/** A file that needs room is answered when its first moves are known, or that there are none. */
export async function applyOrPreview(
  service: RootService,
  input: RouteInput<"apply">,
  options: CommandOptions,
): Promise<RouteOutput<"apply">> {
  if (input.dryRun) return preview(service, input, options);
  const { result, operation } = await service.begin((state) => applyFile(state, input), options);
  if (result.applied || operation === undefined) return { ...result, operation };
  const {
    apply = result,
    refused,
    subject,
  } = await service.readWhen(
    (state) => operationNumbered(state, operation),
    ({ state, subject, apply }) => state !== "running" || subject.plans.length > 0 || apply?.applied === true,
    MAX_WAIT_MS,
  );
  if (refused && subject.plans.length === 0) throw new Refused(refused.code, refused.message, refused.refusal);
  return { ...apply, roomPlan: subject.plans[0], operation };
}
