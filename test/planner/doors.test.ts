// The same questions, put to the command, the console's worker and the library.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test, vi } from "vitest";
import { command } from "../../src/cli/commands/plan.js";
import { flagOf } from "../../src/cli/plan/session.js";
import { InputError, planBalance, planDrain, planFailover, planRoom } from "../../src/index.js";
import { clusterFromFileData } from "../../src/protocol/files/cluster-file.js";
import { answer } from "../../web/src/plan/answer.js";
import { LABELS } from "../../web/src/plan/question.js";
import { address } from "./support.js";

const server = (number, zone, more) => ({ address: address(number), zone, cpu: 10, memory: "10G", ...more });
const unit = (id, tenant, on, size, more) => ({
  id,
  tenant,
  server: address(on),
  cpu: size,
  memory: `${size}G`,
  ...more,
});
const cluster = {
  servers: [server(1, "z1", { labels: ["ssd"] }), server(2, "z1"), server(3, "z1"), server(4, "z2")],
  units: [unit(1, "shop", 1, 4), unit(2, "blog", 1, 4), unit(3, "shop", 2, 4), unit(4, "mail", 4, 2, { pinned: true })],
};
const folder = mkdtempSync(join(tmpdir(), "ballast-doors-"));
const file = join(folder, "cluster.json");
writeFileSync(file, JSON.stringify(cluster));
afterAll(() => rmSync(folder, { recursive: true }));

async function atCommand({ goal, ...keys }) {
  const flags = Object.entries(keys).flatMap(([key, value]) => [value].flat().map((each) => `${flagOf(key)}=${each}`));
  const write = vi.spyOn(process.stdout, "write").mockReturnValue(true);
  try {
    await command().parseAsync([goal, file, "--json", ...flags], { from: "user" });
    return JSON.parse(write.mock.calls.map(([text]) => text).join(""));
  } finally {
    write.mockRestore();
    process.exitCode = undefined;
  }
}

const LIBRARY = { balance: planBalance, drain: planDrain, room: planRoom, failover: planFailover };
const DOORS = [
  { ask: atCommand, nameOf: flagOf },
  {
    ask: async (question) => (await answer(clusterFromFileData(cluster), question, () => {})).report,
    nameOf: (key) => LABELS[key] ?? key,
  },
  { ask: ({ goal, ...options }) => LIBRARY[goal](cluster, options), nameOf: (key) => `options.${key}` },
];
const room = (keys) => ({ goal: "room", cpu: 1, memory: "1G", ...keys });

test.each([
  [
    { goal: "balance", tolerance: 10 },
    { status: "done", moves: [{ code: "balances", to: address(3) }] },
  ],
  [
    { goal: "balance", maxMoves: 0 },
    {
      status: "partial",
      code: "maxMoves",
      obstacles: expect.arrayContaining([expect.objectContaining({ code: "noRoom" })]),
    },
  ],
  [
    { goal: "drain", servers: [address(2), address(2)] },
    { status: "done", moves: [{ code: "empties" }] },
  ],
  [
    { goal: "drain", servers: [address(2), address(4)] },
    { status: "impossible", code: "pinned", stranded: [{ unit: 4, code: "pinned" }] },
  ],
  [room(), { servers: [address(3), address(4)] }],
  [room({ zone: "z2;z1", tenant: "shop", units: 2 }), { status: "impossible", code: "tooFewServers" }],
  [room({ cpu: 5, servers: [address(1)] }), { moves: [{ code: "makesRoom" }], refusals: [{ server: address(1) }] }],
  [
    { goal: "room", grow: "shop", memory: "7G" },
    { grows: "shop", moves: [{ reason: `makes room on ${address(1)} for unit 1 to grow` }] },
  ],
  [{ goal: "room", grow: "shop", units: 3 }, { servers: [address(1), address(2), address(3)] }],
  [
    { goal: "failover", servers: [address(4)] },
    { status: "impossible", servers: [{ stranded: [{ code: "noRoom" }] }] },
  ],
])("every door gives the same answer to %j", async (question, expected) => {
  const [first, ...others] = DOORS;
  const report = await first.ask(question);
  expect(report).toMatchObject(expected);
  for (const { ask } of others) expect(JSON.parse(JSON.stringify(await ask(question)))).toEqual(report);
});

test.each([
  [{ goal: "room", grow: "shop", units: 1 }, "<units>: shop already has 2 units in zone z1"],
  [{ goal: "room", grow: "shpo", cpu: 5 }, "<grow>: no unit belongs to a tenant shpo; did you mean shop?"],
  [{ goal: "room", grow: "shop", cpu: 5, zone: "z2" }, "<grow>: shop has no unit in zone z2"],
  [{ goal: "room", grow: "shop" }, "<grow>: say what grows, with <cpu>, <maxCpu>, <memory>"],
  [{ goal: "room", grow: "shop", maxCpu: 3 }, "<maxCpu>: 3 is under <cpu>, 4"],
  [room({ grow: "shop", tenant: "blog" }), "give <grow> or <tenant>, not both"],
  [{ goal: "room", cpu: 1 }, "<memory> is missing: give a new unit's <cpu> and <memory>, or <grow>"],
  [room({ cpu: 0 }), "<cpu>: the number of cores must be above zero"],
  [room({ memory: 8 }), "<memory>: 8 has no unit"],
  [room({ maxCpu: 0.5 }), "<maxCpu>: 0.5 is under <cpu>, 1"],
  [room({ units: 1001 }), '<units>: "1001" is not a whole number from 1 to 1000'],
  [room({ zone: "z9" }), "there is no zone z9; the zones are z1, z2"],
  [room({ zone: "z2", servers: [address(1)] }), "<servers>: those servers are in z1, but <zone> says z2"],
  [{ goal: "balance", tolerance: 0 }, '<tolerance>: "0" is not a number of points above 0'],
  [{ goal: "balance", effort: 0 }, '<effort>: "0" is not a number from 0.01 to 1000'],
  [{ goal: "balance", maxMoves: -1 }, '<maxMoves>: "-1" is not a whole number'],
  [{ goal: "drain", servers: [] }, "<servers>: name at least one server"],
  [{ goal: "drain", servers: [address(9)] }, `there is no server ${address(9)}`],
  [{ goal: "failover", servers: ["nowhere"] }, '<servers>: "nowhere"'],
])("every door refuses %j in the same words", async (question, words) => {
  for (const { ask, nameOf } of DOORS) {
    const error = await ask(question).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toContain(words.replace(/<(\w+)>/g, (_, key) => nameOf(key)));
  }
});

test("a question about labelled servers says why each of them refuses", async () => {
  const { refusals } = await planRoom(cluster, { zone: "z1", cpu: 5, memory: "1G", runsOn: ["ssd"] });
  expect(refusals).toEqual([{ server: address(1), failed: [{ rule: "cpu", needed: 5000, free: 2000 }] }]);
});
