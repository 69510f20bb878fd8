import { UserError } from "../../common/errors";
import { remedy } from "../../common/remedies";
import { COUNT, type Limit } from "../../common/limits";

/** A variable of our own, so that a key that is meant for another service is never sent. */
export const KEY_VARIABLE = "MERCI_LENS_API_KEY";

/** The `kind` of the error for a key that is missing or refused. */
export const KEY_REFUSED = "server-key";

/** A server that runs the model in place of this machine. */
export interface ServerOptions {
  /** Its address, with or without /v1. */
  server?: string | undefined;
  /** What the server calls the model, where that is not the model's own name. */
  servedModel?: string | undefined;
  /** In place of the one in `KEY_VARIABLE`. No flag sets it. */
  serverKey?: string | undefined;
  /** Requests at once. */
  concurrency?: number | undefined;
  /** Seconds to wait for a reply, or for the next part of a streamed one. */
  timeout?: number | undefined;
}

export const SERVER_DEFAULTS = { concurrency: 16, timeout: 600 };

/** Timers overflow after 24 days. */
export const SECONDS: Limit = [(value) => value > 0 && value <= 86_400, "above 0 and at most 86400"];

export const SERVER_LIMITS: Record<keyof typeof SERVER_DEFAULTS, Limit> = { concurrency: COUNT, timeout: SECONDS };

/** A server's other options, without a server, would otherwise leave the model running here unnoticed. */
export function usesServer(options: ServerOptions): options is ServerOptions & { server: string } {
  if (options.server === undefined && options.servedModel !== undefined) {
    throw new UserError("--served-model names a model on a server. Pass --server too.");
  }
  return options.server !== undefined;
}

/** The address without /v1. Its text is never repeated in an error, since it may hold a password. */
export function serverAddress(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : null;
  if (!url || !["http:", "https:"].includes(url.protocol)) {
    throw new UserError("The server's address must start with http:// or https://, like http://localhost:8000.");
  }
  if (url.username || url.password || url.search) {
    throw new UserError([
      "The server's address may hold no user, password or query. Put a key ",
      remedy("serverKey", KEY_VARIABLE),
      ".",
    ]);
  }
  return url.origin + url.pathname.replace(/(?:\/v1(?:\/chat)?(?:\/completions)?|\/pooling)?\/*$/, "");
}
