import type { Command } from "commander";
import { InputError } from "../../model/errors.js";
import { connect } from "../connect.js";
import { oneAddress } from "../live/flags.js";
import { JSON_OPTION, newCommand } from "../options.js";
import { printResult } from "../output.js";
import { renderServer, renderStatus } from "../render/status.js";

export function command(): Command {
  return newCommand(
    "status",
    "Show the servers, their loads, and the units.",
    "ballast status",
    "ballast status 127.0.0.1:2882",
  )
    .argument("[address]", "account for every megabyte of this server", oneAddress)
    .option(...JSON_OPTION)
    .action(async (address: string | undefined, options) => {
      const status = await connect().status();
      if (address === undefined) return printResult(options, status, renderStatus);
      const server = status.servers.find((candidate) => candidate.address === address);
      if (!server) throw new InputError(`there is no server ${address}; \`ballast status\` lists them`);
      const units = status.units.filter((unit) => unit.server === address);
      printResult(options, { server, units }, () => renderServer(server, units));
    });
}
