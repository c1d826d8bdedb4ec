import type { Refused } from "../../model/refused.js";
import { EXIT, printError, printJson, printProgress } from "../output.js";
import { renderRefusal } from "../render/refusal.js";
import { indent } from "../render/table.js";

const HINTS: Partial<Record<Refused["code"], string>> = {
  cannot_drain: "Add --partial to move the units that can move, or use `ballast maintain` to stop them in place.",
};

/** Shows each server and rule behind a refusal; under `--json`, the refusal is the result. */
export function reportRefusal(error: Refused, json: boolean): number {
  const { code, message, refusal } = error;
  printError(message);
  if (refusal) printProgress(indent(renderRefusal(refusal)));
  if (refusal?.scattered)
    printProgress(
      "The zone has enough free room, but it is scattered. `ballast apply --make-room` moves units to gather it.",
    );
  if (HINTS[code]) printProgress(HINTS[code]);
  if (json) printJson({ error: { code, message, refusal } });
  return code.startsWith("unknown_") ? EXIT.badInput : EXIT.failed;
}
