import { type Rule, ruleOf } from "../rule.js";
import { EXHAUSTION, OUT_OF_MEMORY } from "./exhaustion.js";
import { EXIT, FAILURES } from "./exits.js";
import { FLINK_SETTINGS } from "./flink.js";
import { KILL } from "./kills.js";
import { QUEUE_REFUSALS } from "./queues.js";
import { REFUSAL, REFUSAL_WITHOUT_FIGURES } from "./refusals.js";
import { DAEMON_STARTS, JVM_STARTS } from "./starts.js";
import { WAITS } from "./waits.js";

const ROWS = [
  REFUSAL_WITHOUT_FIGURES,
  ...QUEUE_REFUSALS,
  ...WAITS,
  ...DAEMON_STARTS,
  ...JVM_STARTS,
  ...FLINK_SETTINGS,
  ...EXHAUSTION,
  ...FAILURES,
];

/** Of two that begin at one place, the first that can read the message has it. */
export const RULES: readonly Rule[] = [KILL, EXIT, REFUSAL, OUT_OF_MEMORY, ...ROWS.map(ruleOf)];
