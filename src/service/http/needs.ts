/** What a route outside the table of `PATHS` asks of its caller. */
export type Needs = "nothing" | "read" | "admin";

declare module "fastify" {
  interface FastifyContextConfig {
    readonly needs?: Needs;
  }
}
