import { NOTES_COMMAND } from "./cluster.js";

/** A tenants-file entry for the example service, which needs only Node. */
export function notesTenant(service = {}, unit = {}) {
  return { unit: { cpu: 0.5, memory: "256M", ...unit }, service: { command: NOTES_COMMAND, ...service } };
}

export async function writeNote({ endpoint }, name: string, body: string | Buffer) {
  const answer = await (await fetch(`http://${endpoint}/${name}`, { method: "POST", body })).text();
  if (answer !== "stored\n") throw new Error(answer);
}

export async function readNote({ endpoint }, name: string) {
  return (await fetch(`http://${endpoint}/${name}`)).text();
}
