// For the upgrade from format 1, of the store and of an agent's folder. It stays as it was released.

export interface OldEnv {
  env: Record<string, string>;
  envReferences?: true;
}

export interface OldService extends OldEnv {
  ports: string[];
}

const GRANTED = ["MEMORY_MB", "HEAP_MB", "TENANT", "UNIT_ID", "UNIT_INDEX"];

function givenTo({ ports }: OldService): string[] {
  return ["HOST", "PORT", "DATA_DIR", ...GRANTED, ...ports.map((name) => `PORT_${name.toUpperCase()}`)];
}

/** Only Ballast's own variables were filled in, so every other `${` is escaped to go on meaning itself. */
function escaped<Old extends OldEnv>({ envReferences, ...old }: Old, given: readonly string[]): Old {
  const respell = (whole: string, dollars: string, name: string = ""): string =>
    dollars.slice(Number(given.includes(name))) + whole;
  const entries = Object.entries(old.env).map(([name, value]) => [
    name,
    envReferences ? value : value.replace(/(?<!\$)(\$+)\{(?:(\w+)\})?/g, respell),
  ]);
  return { ...old, env: Object.fromEntries(entries) } as Old;
}

export function escapedService(service: OldService): OldService {
  return escaped(service, givenTo(service));
}

export function escapedTask<Task extends OldEnv>(task: Task, beside: OldService | undefined): Task {
  return escaped(task, [...(beside ? givenTo(beside) : GRANTED), "TASK_ID"]);
}
