import { formatElapsed, formatSize } from "../../model/quantities.js";
import { counted } from "../../model/text.js";
import type { AdviceView } from "../../protocol/api/views.js";
import { table } from "./table.js";
import { shortCommand } from "./tasks.js";

function sentenceFor({ verdict, kind, proposedMb = 0, freedMb, roundingMb }: AdviceView): string {
  const change = `${kind === "service" ? "set its memory to" : "ask for"} ${formatSize(proposedMb)}`;
  const rounding = roundingMb > 0 ? `; rounding wastes ${formatSize(roundingMb)} a run` : "";
  const frees =
    freedMb > 0
      ? `${change}, which frees ${formatSize(freedMb)}`
      : `${formatSize(proposedMb)} would do, but is granted no less`;
  const sentences = {
    killed: `was killed at this size, so its need is unknown: try to ${change}`,
    nearKill: `close to a kill: ${change}`,
    tooLittleHistory: "too little history to tell",
    oversized: frees,
    right: "about right",
  };
  return sentences[verdict] + rounding;
}

export function renderAdvice(advice: readonly AdviceView[], needed: { minHistoryMs: number; minRuns: number }): string {
  if (advice.length === 0) return "There is no service, and no task has run twice, so there is nothing to advise on.";
  const rows = advice.map((item) => {
    const { tenant, kind, command, count, historyMs, reservedMb, peakMb } = item;
    const what = kind === "service" ? `service, ${counted(count, "unit")}` : `task ${shortCommand(command)}`;
    const runs = count === 1 ? "1 run" : `${count} runs in ${formatElapsed(historyMs)}`;
    const history = kind === "service" ? formatElapsed(historyMs) : runs;
    return [
      tenant,
      what,
      formatSize(reservedMb),
      peakMb > 0 ? formatSize(peakMb) : undefined,
      history,
      sentenceFor(item),
    ];
  });
  const freedMb = advice.reduce((total, item) => total + (item.kind === "service" ? Math.max(0, item.freedMb) : 0), 0);
  const notes = [
    freedMb > 0 && `The smaller services would free ${formatSize(freedMb)} in all.`,
    advice.some(({ roundingMb }) => roundingMb > 0) &&
      "Lower task_minimum_memory and task_increment_memory to waste less on rounding.",
    advice.some(({ verdict }) => verdict === "tooLittleHistory") &&
      `A smaller size is proposed only after ${formatElapsed(needed.minHistoryMs)} of a service, or ${counted(needed.minRuns, "run")} of a task.`,
    "Nothing was changed.",
  ];
  return `${table(["TENANT", "WHAT", ">RESERVED", ">PEAK", "HISTORY", "ADVICE"], rows)}\n\n${notes.filter(Boolean).join("\n")}`;
}
