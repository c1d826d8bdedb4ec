// A tiny service that keeps notes in its DATA_DIR: POST /name stores one, GET /name reads it, GET / lists them.
import { readdir, readFile, rename, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";

const { HOST, PORT, DATA_DIR, TENANT, UNIT_ID } = process.env;

async function answer(request) {
  const name = request.url.slice(1);
  if (name === "")
    return `${JSON.stringify({ tenant: TENANT, unit: Number(UNIT_ID), notes: await readdir(DATA_DIR) })}\n`;
  if (!/^[\w-]{1,100}$/.test(name)) throw new Error("a note's name is letters, digits, _ and -");
  const path = join(DATA_DIR, name);
  if (request.method === "GET")
    return readFile(path).catch(() => Promise.reject(new Error(`there is no note ${name}`)));
  await writeFile(`${path}.new`, await buffer(request), { flush: true });
  await rename(`${path}.new`, path);
  console.log(`stored ${name}`);
  return "stored\n";
}

const server = createServer((request, response) => {
  answer(request).then(
    (body) => response.end(body),
    (error) => response.writeHead(404).end(`${error.message}\n`),
  );
});
server.listen(Number(PORT), HOST, () => console.log(`listening on ${HOST}:${PORT}`));
process.on("SIGTERM", () => {
  server.close();
  setTimeout(() => server.closeAllConnections(), 1000).unref();
});
