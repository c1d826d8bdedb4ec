import type { RawData, WebSocket } from "ws";

const SLICE_MS = 3;
/** Past this, a message no longer gives way: busy clients must not make live servers look silent. */
const LONGEST_WAIT_MS = 500;
/** A connection with this many messages waiting is not read from until they are dealt with. */
const MOST_WAITING = 8;

/**
 * Deals with agents' messages in their order, a few milliseconds at a time. After any pause, thousands are ready at once,
 * and a client's call would otherwise wait for them all at each of its steps.
 */
export class Inbox {
  private readonly queue: { readonly overdueAt: number; deliver(): void }[] = [];

  /** What is still waiting when its connection closes is dropped, as if it had been lost on the way. */
  listen(socket: WebSocket, take: (data: RawData) => void): void {
    let waiting = 0;
    socket.on("message", (data) => {
      if (++waiting === MOST_WAITING) socket.pause();
      const deliver = (): void => {
        if (--waiting === 0 && socket.isPaused) socket.resume();
        if (socket.readyState === socket.OPEN) take(data);
      };
      if (this.queue.push({ overdueAt: performance.now() + LONGEST_WAIT_MS, deliver }) === 1)
        setImmediate(() => this.work());
    });
  }

  private work(): void {
    const beganAt = performance.now();
    let done = 0;
    for (const { overdueAt, deliver } of this.queue) {
      if (done > 0 && overdueAt > beganAt && performance.now() > beganAt + SLICE_MS) break;
      deliver();
      done += 1;
    }
    this.queue.splice(0, done);
    if (this.queue.length > 0) setImmediate(() => this.work());
  }
}
