import { JOB_CLUES } from "./clues.js";
import { applicationIn, containerIn, copied, type Message } from "./message.js";
import { EVERY_ROLE, narrowed, type Roles } from "./roles.js";
import type { Scene, Stage } from "./rule.js";

/** What a line that reports no fault says of its job. */
interface News extends Partial<Scene> {
  readonly reached?: readonly Stage[];
  /** The container whose own log follows. */
  readonly section?: string;
}

export interface Aside {
  readonly sign: RegExp;
  readonly news: (figures: number[], sign: string) => News;
}

const heapOf = ([totalMb = 0, overheadMb = 0]: number[]): number => totalMb - overheadMb;

export const ASIDES: readonly Aside[] = [
  ...JOB_CLUES.map(([sign, roles]) => ({ sign, news: () => ({ roles }) })),
  { sign: /Container: container_\w{1,60} on/, news: (_, sign) => ({ section: containerIn(sign) }) },
  { sign: /capability of the cluster \(\d{1,9} MB/, news: ([maximumMb]) => ({ maximumMb }) },
  { sign: /RMCommunicator: maxContainerCapability: <memory:\d{1,9}/, news: ([maximumMb]) => ({ maximumMb }) },
  {
    sign: /AM container, with \d{1,9} MB memory including \d{1,9}/,
    news: (figures) => ({ sparkMasterHeapMb: heapOf(figures) }),
  },
  {
    sign: /core(?:s|\(s\)) and \d{1,9} MB memory \(?including \d{1,9}/,
    news: (figures) => ({ sparkExecutorHeapMb: heapOf(figures) }),
  },
  { sign: /name: memory, amount: \d{1,9}/, news: ([sparkExecutorHeapMb]) => ({ sparkExecutorHeapMb }) },
  {
    sign: /\(state: (?:RUNNING|FINISHED|FAILED)|Add WebUI Filter|running in uber mode|has been deployed successfully/,
    news: () => ({ reached: ["master", "registration"] }),
  },
  { sign: /AM container is launched/, news: () => ({ reached: ["master"] }) },
  { sign: /Registered executor|Finished task 0\.0|Registering TaskManager/, news: () => ({ reached: ["workers"] }) },
];

const REMEMBERED_APPLICATIONS = 20_000;
const NEAR_CHARACTERS = 200;

/** Gathers what the log says of each job, in bounded memory. */
export class Background {
  section: string | undefined;
  private readonly applications = new Map<string, Roles>();
  /** From lines that name no application, so it counts only in the log of a single one. */
  private general: Scene = { roles: EVERY_ROLE };

  /** Returns the stages that the job has reached, if the line tells. */
  add({ news }: Aside, message: Message): { reached?: readonly Stage[]; application?: string } {
    const { roles, reached, section, ...figures } = news((message.sign.match(/\d+/g) ?? []).map(Number), message.sign);
    const application = applicationIn(message.line(NEAR_CHARACTERS));
    if (section !== undefined) this.section = copied(section);
    this.note(application, roles);
    this.general = { ...this.general, ...figures, roles: common(this.general.roles, roles) };
    return { reached, application };
  }

  note(application: string | undefined, roles?: Roles): void {
    if (application === undefined) return;
    const known = this.applications.get(application);
    if (known !== undefined) this.applications.set(application, common(known, roles));
    else if (this.applications.size < REMEMBERED_APPLICATIONS)
      this.applications.set(copied(application), roles ?? EVERY_ROLE);
  }

  narrowed(roles: Roles, application: string | undefined): Roles {
    return narrowed(roles, this.applications.get(application ?? ""));
  }

  /** Once the whole log is read. */
  sceneOf(roles: Roles, application: string | undefined): Scene {
    const own = this.narrowed(roles, application);
    if (this.applications.size > 1) return { roles: own };
    return { ...this.general, roles: narrowed(own, this.general.roles) };
  }
}

/** Clues that disagree leave nothing, and so narrow nothing. */
function common(roles: Roles, clue: Roles | undefined): Roles {
  return clue === undefined ? roles : roles.filter((role) => clue.includes(role));
}
