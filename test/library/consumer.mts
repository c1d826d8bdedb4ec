// scripts/test-install.sh compiles and runs this beside an installed package.
import { budget, type Cluster, createClient, InputError, normalise, place, planBalance, Unreachable } from "ballast";

function check(holds: boolean, what: string): void {
  if (!holds) throw new Error(`the installed library is wrong about ${what}`);
}

const cluster: Cluster = {
  servers: ["a:1", "b:1"].map((address) => ({ address, zone: "z1", cpu: 4, memory: "4G" })),
  units: [1, 2].map((id) => ({ id, server: "a:1", cpu: 1, memory: "1G" })),
};

check(budget({ memory: "64G" }).availableMb === 60_881, "a budget");
check(normalise("1536M").grantedMb === 2048, "a grant");
check(place(cluster, { cpu: 1, memory: "1G" }).server === "b:1", "a place");
check((await planBalance(cluster)).moves[0]?.to === "b:1", "a plan");
check(new Unreachable("") instanceof Error && new InputError("") instanceof Error, "its errors");

/** Only compiled: the types must be there, and must not have decayed to `any`. */
export async function useTypes(): Promise<string | undefined> {
  const client = createClient({ url: "http://127.0.0.1:2880", token: "token" });
  // @ts-expect-error A size carries its unit.
  normalise(1536);
  // @ts-expect-error A destination is needed.
  await client.migrate({ unit: 1001 });
  // @ts-expect-error There is no such field.
  (await client.status()).unit;
  return (await planBalance(await client.exportCluster())).moves[0]?.reason;
}
