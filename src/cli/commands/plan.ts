import { type Command, Option } from "commander";
import { parseAddress } from "../../model/address.js";
import { InputError } from "../../model/errors.js";
import { type PlanRequest, parseTolerance } from "../../model/plan.js";
import { parsePositiveMilliCpu, parsePositiveSizeMb, parseSizeMb } from "../../model/quantities.js";
import { FROM_OPTION } from "../oceanbase/flags.js";
import { JSON_OPTION, newCommand, parsed, parsedList, wholeNumber } from "../options.js";
import { parseAddedServer } from "../plan/added-servers.js";
import type { FailoverOptions } from "../plan/failover.js";
import type { MoveOptions } from "../plan/moves.js";
import type { RoomQuestion } from "../plan/room.js";
import { applyCommand } from "../plan-apply.js";

const MAX_EFFORT = 1000;
const MAX_MOVES = 10_000_000;
const MAX_NEW_UNITS = 1000;

function parseEffort(text: string): number {
  const effort = Number(text);
  if (!(effort >= 0.01 && effort <= MAX_EFFORT))
    throw new InputError(`"${text}" is not a number from 0.01 to ${MAX_EFFORT}`);
  return effort;
}

/** Adds what every question takes. */
function question(command: Command): Command {
  return command
    .argument(
      "[file...]",
      "cluster files, OceanBase's views as a transcript, TSV or CSV, or OBD's deployment file; - is standard input (default: the live cluster)",
    )
    .option(...FROM_OPTION)
    .option(
      "--add-server <spec>",
      "as if this empty server had joined, like zone=z1,cpu=16,memory=64G,count=2; what is left out is as usual in the zone",
      parsedList("--add-server", parseAddedServer),
    )
    .option("--effort <factor>", "search this many times as long (default: 1)", parsed("--effort", parseEffort))
    .option("--html <file>", "also write the answer as one self-contained page")
    .option(...JSON_OPTION);
}

/** Adds what the questions that are answered with moves take. */
function movesQuestion(command: Command): Command {
  return question(command)
    .option("--max-moves <count>", "the best plan within this many moves", wholeNumber("--max-moves", 0, MAX_MOVES))
    .option("--out <file>", "save the plan, for `ballast plan apply`")
    .addOption(
      new Option("--sql", "print the plan as a script of OceanBase's statements, to review").conflicts("json"),
    );
}

async function planMoves(files: string[], request: PlanRequest, options: MoveOptions): Promise<void> {
  await (await import("../plan/moves.js")).planMoves(files, request, options);
}

function balanceCommand(): Command {
  const command = newCommand(
    "balance",
    "Find the fewest moves that bring every server inside the band around its zone's average load.",
    "ballast plan balance cluster.yaml --tolerance 3",
    "ballast plan balance --add-server zone=z1,count=2 --out plan.json",
  ).option(
    "--tolerance <points>",
    "the band's half-width (default: the cluster's, or 5)",
    parsed("--tolerance", parseTolerance),
  );
  return movesQuestion(command).action((files: string[], options: MoveOptions) =>
    planMoves(files, { goal: "balance" }, options),
  );
}

function drainCommand(): Command {
  const command = newCommand(
    "drain",
    "Find the fewest moves that empty these servers.",
    "ballast plan drain cluster.yaml --server 10.0.0.1:2882 --server 10.0.0.2:2882",
  ).requiredOption("--server <address>", "a server to empty; repeat for more", parsedList("--server", parseAddress));
  return movesQuestion(command).action((files: string[], options: MoveOptions & { server: string[] }) =>
    planMoves(files, { goal: "drain", servers: options.server }, options),
  );
}

function roomCommand(): Command {
  const command = newCommand(
    "room",
    "Say where new units fit, or whether a tenant can grow, or find the fewest moves after which they do.",
    "ballast plan room cluster.yaml --zone z1 --cpu 8 --memory 32G",
    "ballast plan room --zone z1,z2 --cpu 2 --memory 8G --tenant acme --units 3",
    "ballast plan room transcript.txt --grow acme --memory 16G --sql",
    "ballast plan room obd.yaml",
  )
    .option("--zone <zone>", "a zone to place them in; repeat for more (default: all)", parsedList("--zone", String))
    .option("--server <address>", "ask about this server only; repeat for more", parsedList("--server", parseAddress))
    .option("--cpu <cores>", "a unit's MIN_CPU", parsed("--cpu", parsePositiveMilliCpu))
    .option("--memory <size>", "its memory, like 32G", parsed("--memory", parsePositiveSizeMb))
    .option("--max-cpu <cores>", "its MAX_CPU (default: --cpu)", parsed("--max-cpu", parsePositiveMilliCpu))
    .option(
      "--log-disk <size>",
      "its log disk (default: on OceanBase, three times the memory; otherwise none)",
      parsed("--log-disk", parseSizeMb),
    )
    .option("--tenant <name>", "its tenant, whose other units' servers it cannot share")
    .option(
      "--units <count>",
      "this many units in each zone, on different servers",
      wholeNumber("--units", 1, MAX_NEW_UNITS),
    )
    .addOption(
      new Option("--grow <tenant>", "give this tenant's units the size and number named; the rest stays").conflicts([
        "tenant",
        "server",
      ]),
    );
  return movesQuestion(command).action(async (files: string[], options: MoveOptions & RoomQuestion) =>
    (await import("../plan/moves.js")).planRoom(files, options),
  );
}

function failoverCommand(): Command {
  const command = newCommand(
    "failover",
    "Say for each server whether its units would have a place if it were lost, and on OceanBase whether service goes on.",
    "ballast plan failover cluster.yaml",
  ).option("--server <address>", "ask about this server only; repeat for more", parsedList("--server", parseAddress));
  return question(command).action(async (files: string[], options: FailoverOptions) =>
    (await import("../plan/failover.js")).planFailover(files, options),
  );
}

export function command(): Command {
  return newCommand(
    "plan",
    "Plan moves to balance, drain or make room, and check failover, for a file or the live cluster.",
    "ballast plan balance cluster.yaml",
  )
    .addCommand(balanceCommand())
    .addCommand(drainCommand())
    .addCommand(roomCommand())
    .addCommand(failoverCommand())
    .addCommand(applyCommand());
}
