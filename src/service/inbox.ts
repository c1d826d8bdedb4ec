import type { RawData, WebSocket } from "ws";

const SLICE_MS = 3;
/** A connection with this many messages waiting is not read from until they are dealt with. */
const MOST_WAITING = 8;

/**
 * Deals with agents' messages in their order, a few milliseconds at a time. After any pause, thousands are ready at once,
 * and a client's call would otherwise wait for them all at each of its steps.
 */
export class Inbox {
  private readonly queue: (() => void)[] = [];

  /** What is still waiting when its connection closes is dropped, as if it had been lost on the way. */
  listen(socket: WebSocket, take: (data: RawData) => void): void {
    let waiting = 0;
    socket.on("message", (data) => {
      if (++waiting === MOST_WAITING) socket.pause();
      const deliver = (): void => {
        if (--waiting === 0 && socket.isPaused) socket.resume();
        if (socket.readyState === socket.OPEN) take(data);
      };
      if (this.queue.push(deliver) === 1) setImmediate(() => this.work());
    });
  }

  private work(): void {
    const until = performance.now() + SLICE_MS;
    let done = 0;
    do this.queue[done++]?.();
    while (done < this.queue.length && performance.now() < until);
    this.queue.splice(0, done);
    if (this.queue.length > 0) setImmediate(() => this.work());
  }
}
