import type { Command } from "commander";
import { ABSENT, add, type Listing } from "./listing.js";

function valueKinds(choices: readonly string[] | undefined): string[] {
  return choices?.map((choice) => JSON.stringify(choice)) ?? ["value"];
}

/** Arguments go by position, so that one may be renamed. */
export function listCommand(listing: Listing, command: Command, name = command.name()): void {
  add(listing, `${name} takes`, "command");
  for (const [index, { argChoices, required, variadic }] of command.registeredArguments.entries()) {
    const kinds = [...valueKinds(argChoices), ...(variadic ? ["several"] : []), ...(required ? [] : [ABSENT])];
    add(listing, `${name} takes argument-${index + 1}`, ...kinds);
  }
  for (const option of command.options) {
    const kinds = [
      ...(option.required ? valueKinds(option.argChoices) : ["switch"]),
      ...(option.mandatory ? [] : [ABSENT]),
    ];
    for (const flag of [option.long, option.short]) if (flag) add(listing, `${name} takes ${flag}`, ...kinds);
  }
  for (const subcommand of command.commands) listCommand(listing, subcommand, `${name} ${subcommand.name()}`);
}
