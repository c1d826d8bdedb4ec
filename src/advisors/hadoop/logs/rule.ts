import { mapValues } from "remeda";
import type { Finding } from "../../../warden/conf/finding.js";
import { narrowedByReport } from "./clues.js";
import type { DumpedProcess } from "./dump.js";
import { applicationIn, copied, type Message } from "./message.js";
import { CONTAINERS, type Role, type Roles } from "./roles.js";

/** What a job can wait for. */
export type Stage = "master" | "registration" | "workers";

/** What the whole log says of an incident's job. */
export interface Scene {
  readonly roles: Roles;
  /** The largest container that YARN grants. */
  readonly maximumMb?: number;
  readonly sparkMasterHeapMb?: number;
  readonly sparkExecutorHeapMb?: number;
}

/** A key without a value is to be removed. */
export type Settings = readonly (readonly [key: string, value?: string | number])[];

/** A setting that the log does not show, and that a fix relies on. */
export interface Need {
  readonly key: string;
  readonly atLeast?: number;
  readonly atMost?: number;
}

export interface Remedy {
  readonly settings?: Settings;
  /** What follows the settings, or stands in for them. */
  readonly words?: string;
  /** The container's size afterwards, where that is larger than one that YARN has granted. */
  readonly askMb?: number;
  readonly needs?: readonly Need[];
  /** What else the log leaves open, each as a clause. */
  readonly unknown?: readonly string[];
}

export const VAGUENESS = { note: 1, drop: 2, "last resort": 3 };

export interface Advice extends Remedy {
  readonly code: string;
  /** An error unless given. */
  readonly severity?: Finding["severity"];
  readonly message: string;
  /** The part of the fix that depends on what ran. */
  readonly byRole?: (role: Role) => Remedy | undefined;
  /** It shows that something failed and not why. Beside an error that says more, it becomes a note or is dropped. */
  readonly vague?: keyof typeof VAGUENESS;
  readonly grantedMb?: number;
  readonly process?: DumpedProcess;
}

export interface Reading<Facts = unknown> {
  readonly facts: Facts;
  /** Equal for incidents that call for the same advice. By default, all the facts. */
  readonly likeness?: string;
  readonly roles: Roles;
  readonly container?: string;
  readonly application?: string;
  /** Of two reports of one ending or one wait, the heavier says more. */
  readonly weight?: number;
  /** Where the search goes on, if past the sign. */
  readonly end?: number;
}

/** One kind of message: the words that give it away, how to read it, and what to say. */
export interface Rule<Facts = unknown> {
  /** A space in it stands for any white space, as a pasted message may be wrapped. */
  readonly sign: RegExp;
  /** A container has one ending, however many report it. A wait is over once the job gets to that stage. */
  readonly reports?: "ending" | Stage;
  read(message: Message): Reading<Facts> | undefined;
  advise(facts: Facts, scene: Scene): Advice | undefined;
}

export type Figures = Readonly<Record<string, string | undefined>>;

export interface Row extends Pick<Rule, "sign" | "reports"> {
  /** Its named groups are the figures. It is tried on the text from the sign on, and the row holds only if it matches. */
  readonly figures?: RegExp;
  /** What the message can be about. */
  readonly among?: Roles;
  readonly weight?: number;
  readonly advice: Advice | ((figures: Figures, scene: Scene) => Advice | undefined);
}

/** Spark's client names the application three lines above its diagnostics. */
const NEAR_LINES = 5;
const NEAR_CHARACTERS = 400;

/** The rule for a message that one pattern can read. */
export function ruleOf({ sign, reports, figures, among = CONTAINERS, weight, advice }: Row): Rule<Figures> {
  return {
    sign,
    reports,
    read(message: Message): Reading<Figures> | undefined {
      const match = figures?.exec(message.sentence);
      if (match === null) return undefined;
      const lines = [message.line(NEAR_CHARACTERS), ...message.linesAbout(undefined, NEAR_LINES)];
      return {
        facts: mapValues({ ...match?.groups }, (figure) => figure && copied(figure)),
        roles: narrowedByReport(among, lines),
        application: lines.map(applicationIn).find(Boolean),
        weight,
      };
    },
    advise: (facts, scene) => (typeof advice === "function" ? advice(facts, scene) : advice),
  };
}

export function sentences(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(" ");
}

export function together(remedies: readonly Remedy[]): Required<Omit<Remedy, "askMb">> {
  return {
    settings: remedies.flatMap(({ settings = [] }) => settings),
    words: sentences(...remedies.map(({ words }) => words)),
    needs: remedies.flatMap(({ needs = [] }) => needs),
    unknown: remedies.flatMap(({ unknown = [] }) => unknown),
  };
}
