import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { splitAddress } from "../model/address.js";

/** Long enough for one lost SYN to be sent again. */
const CONNECT_TIMEOUT_MS = 2000;

export const SOCKET_OPTIONS = { allowHalfOpen: true, noDelay: true, keepAlive: true, keepAliveInitialDelay: 30_000 };

/** Gives nothing if the endpoint refuses or does not answer. No byte has been sent then, so another may be tried. */
export async function dial(endpoint: string, signal: AbortSignal): Promise<Socket | undefined> {
  const socket = connect({ ...splitAddress(endpoint), ...SOCKET_OPTIONS });
  const timer = setTimeout(() => socket.destroy(new Error("no answer")), CONNECT_TIMEOUT_MS);
  try {
    await once(socket, "connect", { signal });
    return socket;
  } catch {
    socket.destroy();
    return undefined;
  } finally {
    clearTimeout(timer);
  }
}
