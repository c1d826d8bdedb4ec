import { explainIncidents } from "../../../src/advisors/hadoop/logs/advice.js";
import { scanLog } from "../../../src/advisors/hadoop/logs/scan.js";

export const explain = async (...chunks: string[]) => explainIncidents((await scanLog(chunks)).groups, "log");
export const valuesOf = (fix) => Object.fromEntries((fix.changes ?? []).map(({ key, value }) => [key, value]));
export const id = (number: number) => `container_e07_1700000000000_0001_01_${String(number).padStart(6, "0")}`;
