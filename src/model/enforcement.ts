import { z } from "zod";

/** How an agent holds workloads to their memory. */
export const enforcementSchema = z.object({
  mode: z.enum(["cgroup", "polling"]),
  /** Who is kept from the agent and from each other: all tenants, those that name a user, or nobody. */
  apart: z.enum(["tenants", "users", "nothing"]),
  /** What this mode cannot promise on this machine, a sentence each. */
  caveats: z.array(z.string()).readonly(),
});
export type Enforcement = z.infer<typeof enforcementSchema>;

export function keepsApart({ apart }: Enforcement, user: string | undefined): boolean {
  return apart === "tenants" || (apart === "users" && user !== undefined);
}
