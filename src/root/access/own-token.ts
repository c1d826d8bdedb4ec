import type { Logger } from "pino";
import { messageOf } from "../../model/errors.js";
import { registerOwnToken } from "../core/tokens/tokens.js";
import { lapseOf } from "../core/tokens/validity.js";
import type { RootService } from "../root-service.js";
import { gatekeeperOf } from "./gatekeeper.js";
import { verifiersOf } from "./secrets.js";

/** Registers admin.token whenever this root comes to lead, so that whoever has its folder can get in, on any store. */
export async function keepOwnTokenRegistered(service: RootService, secret: string, log: Logger): Promise<void> {
  const verifiers = verifiersOf(secret);
  gatekeeperOf(service).ownDigest = verifiers.digest;
  const register = async (): Promise<void> => {
    const { name, others, lapse } = await service.execute(
      (state) => {
        const { token, others } = registerOwnToken(state, verifiers);
        return { name: token.name, others, lapse: lapseOf(state, token, state.now) };
      },
      { whileRecovering: true },
    );
    if (lapse) log.warn(`the token in admin.token ${lapse}; replace the file, or remove it and restart for a new one`);
    if (others.length > 0)
      log.warn(`admin.token is new here, and is named ${name}; ${others.join(", ")} will work too, until revoked`);
  };
  const registerOrWarn = (): Promise<void> =>
    register().catch((error) => log.warn(`admin.token is not registered yet: ${messageOf(error)}`));
  service.events.on("leading", () => void registerOrWarn());
  if (service.isLeading) await registerOrWarn();
}
