import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { type Client, Unreachable } from "../client/client.js";
import { messageOf } from "../model/errors.js";
import { counted } from "../model/text.js";
import type { Gateway } from "./gateway.js";
import type { SavedRoutes } from "./saved-routes.js";

const POLL_WAIT_MS = 5000;
const ASK_AGAIN_MS = 200;

interface Parts {
  readonly client: Client;
  readonly gateway: Gateway;
  readonly saved: SavedRoutes;
  readonly log: Pick<Logger, "info" | "warn">;
}

/** Feeds the gateway its routes for ever. It rejects only if it is turned away before it has any to serve. */
export async function followRoot({ client, gateway, saved, log }: Parts): Promise<never> {
  let routes = await saved.read();
  if (routes) gateway.follow(routes);
  let version: string | undefined;
  let trouble: string | undefined;
  for (;;) {
    try {
      const answer = await client.gatewayRoutes({ version, waitMs: POLL_WAIT_MS });
      if (version === undefined)
        log.info(`following the root service, which has ${counted(answer.routes.length, "route")}`);
      trouble = undefined;
      if (answer.version === version) continue;
      ({ version, routes } = answer);
      gateway.follow(routes);
      saved.save(routes);
    } catch (error) {
      if (!routes && !(error instanceof Unreachable)) throw error;
      if (trouble !== messageOf(error))
        log.warn(`${messageOf(error)}; ${routes ? "the last known routes stay in use" : "waiting for it"}`);
      trouble = messageOf(error);
      version = undefined;
      await sleep(ASK_AGAIN_MS);
    }
  }
}
