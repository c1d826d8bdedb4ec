import { readFile } from "node:fs/promises";
import pLimit from "p-limit";
import type { Logger } from "pino";
import { z } from "zod";
import { splitAddress } from "../model/address.js";
import { codeOf, messageOf } from "../model/errors.js";
import { writeDurably } from "../platform/durable.js";
import { type GatewayRouteView, gatewayRouteView } from "../protocol/api/views.js";

const fileSchema = z.object({ routes: z.array(gatewayRouteView.extend({ port: z.int().min(1).max(65_535) })) });

/** The last routes heard, for a gateway that starts while the root service is down. Trouble here stops no traffic. */
export class SavedRoutes {
  private readonly oneAtATime = pLimit(1);
  private latest: readonly GatewayRouteView[] | undefined;

  constructor(
    private readonly path: string,
    private readonly log: Pick<Logger, "warn">,
  ) {}

  async read(): Promise<readonly GatewayRouteView[] | undefined> {
    try {
      const { routes } = fileSchema.parse(JSON.parse(await readFile(this.path, "utf8")));
      routes.flatMap(({ endpoints }) => endpoints).forEach(splitAddress);
      return routes;
    } catch (error) {
      const cause = codeOf(error) === undefined ? "it is damaged" : messageOf(error);
      if (codeOf(error) !== "ENOENT") this.log.warn(`${this.path} is ignored: ${cause}`);
      return undefined;
    }
  }

  save(routes: readonly GatewayRouteView[]): void {
    this.latest = routes;
    this.oneAtATime(async () => {
      if (routes !== this.latest) return;
      await writeDurably(this.path, JSON.stringify({ routes }));
    }).catch((error) => this.log.warn(`cannot save the routes in ${this.path}: ${messageOf(error)}`));
  }

  /** Resolves once the saves that were asked for have ended. */
  settled(): Promise<void> {
    return this.oneAtATime(() => undefined);
  }
}
