import type { RootState } from "../state/state.js";
import { lacksAssignment } from "./assignment.js";

const LEAST_PER_SAVE = 32;
/** A longer queue is served in larger parts, so that it takes about this many saves to reach its end. */
const SAVES_PER_ROUND = 32;

/**
 * Servers that wait for a new assignment, first come first served. Each takes a fraction of a millisecond to make, so a
 * save carries only some: thousands at once would hold up every answer. One that waits gathers its changes into one.
 */
export class OrderQueue {
  private readonly waitingSince = new Map<string, number>();

  /** The servers to write to after this save. Those that are owed only an answer never wait. */
  take(state: RootState): string[] {
    const { waitingSince } = this;
    const due: string[] = [];
    for (const address of state.serversToTell) {
      if (waitingSince.has(address)) continue;
      if (lacksAssignment(state, address)) waitingSince.set(address, state.now);
      else due.push(address);
    }
    let room = Math.max(LEAST_PER_SAVE, waitingSince.size / SAVES_PER_ROUND);
    // An agent hangs up on a root service that leaves it unanswered for a whole lease.
    const overdueBefore = state.now - state.settings.lease_time / 2;
    for (const [address, since] of waitingSince) {
      if (room <= 0 && since > overdueBefore) break;
      room -= 1;
      waitingSince.delete(address);
      due.push(address);
    }
    return due;
  }
}
