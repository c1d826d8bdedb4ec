import type { Command } from "commander";
import { InputError } from "../../model/errors.js";
import { formatSize } from "../../model/quantities.js";
import { plainExit } from "../../model/workload.js";
import type { TaskView } from "../../protocol/api/views.js";
import { connect } from "../connect.js";
import { DETACH_OPTION, idOf, parseAssignment, sizeOf } from "../live/flags.js";
import { followTask, forwardSignals } from "../live/follow-task.js";
import { hasRedirectedInput, sendInput } from "../live/send-input.js";
import { JSON_OPTION, newCommand, parsedList, wholeNumber } from "../options.js";
import { EXIT, printError, printJson, printProgress, printResult, printWarning } from "../output.js";

interface Flags {
  readonly tenant?: string;
  readonly unit?: number;
  readonly memory?: number;
  readonly heapPercent?: number;
  readonly env?: [string, string][];
  readonly stdin?: boolean;
  readonly detach?: boolean;
  readonly json?: boolean;
}

async function explainEnding({ id, ending }: TaskView): Promise<void> {
  if (!ending || ending.reason === plainExit(ending.exitStatus)) return;
  printProgress(`task ${id} ${ending.reason}`);
  if (ending.kill) printProgress((await import("../render/kill.js")).renderKill({ ...ending.kill, logTail: "" }));
}

async function run(
  words: string[],
  { tenant, unit, memory, heapPercent, env = [], stdin, detach, json }: Flags,
): Promise<void> {
  if (tenant === undefined && unit === undefined) throw new InputError("say where to run it, with --tenant or --unit");
  const client = connect();
  if (!stdin && hasRedirectedInput()) printWarning("the task does not get standard input unless you add --stdin");
  const request = { tenant, unit, heapPercent, stdin, attached: !detach, command: words, env: Object.fromEntries(env) };
  const submitting = client.submitTask({ ...request, memory: memory === undefined ? undefined : formatSize(memory) });
  const interrupted = forwardSignals(client, submitting);
  const submitted = await submitting;
  const { id, askedMb, grantedMb, lostToRoundingMb } = submitted;
  submitted.warnings.forEach(printWarning);
  if (lostToRoundingMb > 0)
    printProgress(`task ${id}: asked ${askedMb}M, granted ${grantedMb}M, ${lostToRoundingMb}M lost to rounding`);
  const isFed = !stdin || (await sendInput(client, id, interrupted).finally(() => process.stdin.destroy()));
  if (detach && isFed && !interrupted.aborted) {
    if (!stdin && submitted.waitingFor !== undefined) printProgress(`task ${id} is waiting: ${submitted.waitingFor}`);
    return printResult({ json }, submitted, () => String(id));
  }
  const { task, incomplete } = await followTask(client, submitted, json ? process.stderr : process.stdout, interrupted);
  if (json) printJson(task);
  else await explainEnding(task);
  if (incomplete) printError(`the output of task ${id} is incomplete`);
  process.exitCode = task.ending?.exitStatus || (incomplete ? EXIT.failed : EXIT.done);
}

export function command(): Command {
  return newCommand(
    "run",
    "Run a command as a task in a tenant's room, and exit with its status.",
    "ballast run --tenant batch --memory 256M -- sh -c 'echo $MEMORY_MB'",
    "ballast run --unit 1001 -- sh -c 'tar -c -C \"$DATA_DIR\" .' > backup.tar",
    "ballast run --unit 1001 --stdin -- sh -c 'tar -x -C \"$DATA_DIR\"' < backup.tar",
  )
    .argument("<command...>", "the program and its arguments")
    .option("--tenant <name>", "the tenant to run it in")
    .option("--unit <id>", "run it beside this unit's service, with its HOST, PORT and DATA_DIR", idOf("--unit"))
    .option("--memory <size>", "the memory to ask for (default: the minimum)", sizeOf("--memory"))
    .option(
      "--heap-percent <n>",
      "HEAP_MB, in percent of the grant (default: heap_percent)",
      wholeNumber("--heap-percent", 10, 100),
    )
    .option("--env <name=value>", "a variable for it; repeat it for more", parsedList("--env", parseAssignment))
    .option("--stdin", "give it standard input; it starts once all of that has reached its server")
    .option(DETACH_OPTION[0], "print the task's id at once, and leave it running")
    .option(JSON_OPTION[0], "print the task's record as JSON; its own output then goes to stderr")
    .passThroughOptions()
    .action(run);
}
