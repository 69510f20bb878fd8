import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { CLI } from "./files";

export const json = (reply, body, status = 200, headers = {}) =>
  reply.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));

export function sendEvents(reply, events) {
  if (!reply.headersSent) reply.writeHead(200, { "content-type": "text/event-stream; charset=utf-8" });
  for (const event of events) reply.write(`data: ${JSON.stringify(event)}\n\n`);
  return reply;
}

export const stream = (reply, events) => sendEvents(reply, events).end("data: [DONE]\n\n");

export const listing =
  (...cards) =>
  (_, reply) =>
    json(reply, { object: "list", data: cards });

/** A server for one test. Each route takes the request's body and the reply. */
export async function serve(routes) {
  const requests = [];
  const server = createServer(async (request, reply) => {
    const body = JSON.parse((await text(request)) || "null");
    requests.push({ path: request.url, body, key: request.headers.authorization });
    await (routes[request.url] ?? (() => json(reply, { detail: "Not Found" }, 404)))(body, reply);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  const bodiesAt = (path) => requests.filter((request) => request.path === path).map(({ body }) => body);
  return { url: `http://127.0.0.1:${server.address().port}`, requests, bodiesAt, close };
}

/** Unlike `merciLens`, this leaves the test's own server free to answer. */
export const runCli = (args, env = {}) =>
  new Promise((resolve) =>
    execFile(process.execPath, [CLI, ...args], { env: { ...process.env, ...env } }, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, stderr }),
    ),
  );
