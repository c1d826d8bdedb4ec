import type { HostAndPort } from "../../src/model/address.js";

/** Clients that write without rest, and remember what the database acknowledged. */
export interface Load {
  /** When each acknowledgement came, in milliseconds since 1970. Whole once the load has stopped. */
  readonly acknowledgedAt: number[];
  untilWriting(): Promise<void>;
  stop(): Promise<void>;
  /** The acknowledged writes that the database does not hold. */
  lost(): Promise<string[]>;
}

export interface Database {
  /** Of its file in examples/, and of the tenant there. */
  readonly name: string;
  /** Its main process, as /proc names it. */
  readonly program: string;
  startLoad(address: HostAndPort, folder: string): Promise<Load>;
}
