import { randomUUID } from "node:crypto";
import { Agent, request } from "node:http";

/** Calls the API as Ballast's own client does, with a key on each command, but never repeats a call that failed. */
export function httpClient(port: number, token: string) {
  const agent = new Agent({ keepAlive: true });
  const send = (path: string, body?: object) =>
    new Promise<Buffer>((resolve, reject) => {
      const headers = {
        authorization: `Bearer ${token}`,
        ...(body && { "content-type": "application/json", "idempotency-key": randomUUID() }),
      };
      const method = body ? "POST" : "GET";
      request({ host: "127.0.0.1", port, path, method, headers, agent }, (response) => {
        const chunks = [];
        response.on("data", (chunk) => chunks.push(chunk)).on("error", reject);
        response.on("end", () =>
          response.statusCode === 200
            ? resolve(Buffer.concat(chunks))
            : reject(new Error(`${method} ${path}: ${response.statusCode} ${Buffer.concat(chunks)}`)),
        );
      })
        .on("error", reject)
        .end(body && JSON.stringify(body));
    });
  return { send, call: async (path: string, body?: object) => JSON.parse(String(await send(path, body))) };
}
