// A cluster's data folder: root/ for the store, agents/ for local agents, and the two files that clients read.
import { homedir } from "node:os";
import { join, resolve } from "node:path";

export const DATA_HELP = "default: $BALLAST_DATA, or ~/.local/state/ballast";

export function dataFolder(given?: string): string {
  const stateHome = process.env.XDG_STATE_HOME || join(homedir(), ".local", "state");
  return resolve(given ?? (process.env.BALLAST_DATA || join(stateHome, "ballast")));
}

export function tokenFile(folder: string): string {
  return join(folder, "admin.token");
}

/** Holds the URL of the root service that last ran on the folder. */
export function urlFile(folder: string): string {
  return join(folder, "root.url");
}

export function agentFolder(folder: string, address: string): string {
  return join(folder, "agents", address.replace(/[^\w.-]/g, "_"));
}
