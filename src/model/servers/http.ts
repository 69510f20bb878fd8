import { request as plainRequest, type IncomingMessage } from "node:http";
import { request as secureRequest } from "node:https";

/**
 * A POST, or a GET where there is no body. Unlike fetch, this follows no redirect, so a key goes to one address only,
 * and it has no time limit of its own.
 */
export function send(url: string, body: unknown, key: string, signal: AbortSignal): Promise<IncomingMessage> {
  const headers = {
    ...(key && { authorization: `Bearer ${key}` }),
    ...(body !== undefined && { "content-type": "application/json" }),
  };
  // A connection of its own: llama.cpp closes one after a stream, just as it would be used again.
  const options = { method: body === undefined ? "GET" : "POST", headers, signal, agent: false };
  return new Promise((resolve, reject) => {
    (url.startsWith("https:") ? secureRequest : plainRequest)(url, options, resolve)
      .on("error", reject)
      .end(JSON.stringify(body));
  });
}

export async function bodyOf(reply: IncomingMessage): Promise<Buffer> {
  const parts: Buffer[] = [];
  for await (const part of reply) parts.push(part as Buffer);
  return Buffer.concat(parts);
}

/** Undefined for what is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** What an error reply says, in whichever of the usual places it says it. */
export function complaintIn(text: string): string {
  const { error, message, detail } = (parseJson(text) ?? {}) as Record<string, unknown>;
  const said = [(error as { message?: unknown } | null)?.message, error, message, detail];
  return said.find((value) => typeof value === "string") ?? text;
}

/** Seconds, from a Retry-After header of either form; 0 without one. */
export function retryAfter({ headers }: IncomingMessage): number {
  const value = headers["retry-after"] ?? "";
  return Number(value) || Math.max(0, (Date.parse(value) - Date.now()) / 1000) || 0;
}
