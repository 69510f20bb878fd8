import { setMaxListeners } from "node:events";
import type { IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import type { z } from "zod";
import { UserError } from "../../common/errors";
import { remedy } from "../../common/remedies";
import type { Reporter } from "../../common/reporter";
import { excerpt } from "../../common/text";
import { Refusal, Setback } from "./failures";
import { bodyOf, complaintIn, parseJson, retryAfter, send } from "./http";
import { KEY_REFUSED, KEY_VARIABLE, SERVER_DEFAULTS, serverAddress, type ServerOptions } from "./options";

const PAUSES_S = [0.5, 2, 8];
const LONGEST_PAUSE_S = 60;
const PASSING_STATUSES = [408, 429, 500, 502, 503, 504];
const PASSING_CODES = ["ECONNRESET", "EPIPE", "ETIMEDOUT", "EAI_AGAIN"];
const LOOPBACK = /^http:\/\/(?:localhost|127(?:\.\d+){3}|\[::1\])(?:[:/]|$)/;

/** Takes in a successful reply. Each call of `heard` starts the time limit again. */
export type ReadReply<Value> = (reply: IncomingMessage, heard: () => void) => Promise<Value>;

/** Requests to one server, with its key, a time limit and a few retries. */
export class Client {
  readonly address: string;
  readonly concurrency: number;
  private readonly timeout: number;
  readonly #key: string;
  private dropping = new AbortController();
  private hasAnswered = false;
  private hasRetried = false;

  constructor(
    options: ServerOptions & { server: string },
    private readonly reporter: Reporter,
  ) {
    this.address = serverAddress(options.server);
    this.concurrency = options.concurrency ?? SERVER_DEFAULTS.concurrency;
    this.timeout = options.timeout ?? SERVER_DEFAULTS.timeout;
    this.#key = (options.serverKey || process.env[KEY_VARIABLE] || "").trim();
    if (/[^ -~]/.test(this.#key)) {
      throw new UserError("The server's key has a character that no key has. Copy it again.", KEY_REFUSED);
    }
    if (this.#key && this.address.startsWith("http:") && !LOOPBACK.test(this.address)) {
      reporter.warn(`The key goes to ${this.address} unencrypted. Use https://, or an SSH tunnel.`);
    }
  }

  /** The server's words, fit to be shown: some repeat the key that they were given. */
  quote(text: string): string {
    const forms = this.#key ? [this.#key, encodeURIComponent(this.#key), JSON.stringify(this.#key).slice(1, -1)] : [];
    const hidden = forms.reduce((rest, form) => rest.replaceAll(form, "[key]"), text);
    return excerpt(hidden, 400).replace(/\.$/, "");
  }

  /** The JSON as `shape` describes it, or else an error. */
  expect<Value>(shape: z.ZodType<Value>, text: string, path: string): Value {
    const result = shape.safeParse(parseJson(text));
    if (result.success) return result.data;
    throw new UserError(
      `${this.address}${path} does not answer as that API does (${this.quote(text) || "nothing"}). Check the address.`,
    );
  }

  json<Value>(path: string, body: unknown, shape: z.ZodType<Value>): Promise<Value> {
    return this.request(path, body, async (reply) => this.expect(shape, (await bodyOf(reply)).toString(), path));
  }

  /** `salvage` may give a value for a failure that would only come again. */
  async request<Value>(
    path: string,
    body: unknown,
    read: ReadReply<Value>,
    salvage?: (complaint: string) => Value | undefined,
  ): Promise<Value> {
    const dropped = this.dropping.signal;
    setMaxListeners(0, dropped);
    for (let tries = 1; ; tries++) {
      try {
        return await this.attempt(path, body, read, dropped);
      } catch (error) {
        if (!(error instanceof Setback)) throw error;
        const salvaged = salvage?.(error.complaint);
        if (salvaged !== undefined) return salvaged;
        const [problem, pause] = [[`${this.address}${path} `, error.parts], PAUSES_S[tries - 1]];
        if (pause === undefined) {
          throw new UserError([problem, `, at the last of ${tries} tries. Check the server, and run this again.`]);
        }
        if (!this.hasRetried) this.reporter.warn([problem, ". Failed requests are tried again."]);
        this.hasRetried = true;
        const seconds = Math.min(Math.max(pause, error.pauseSeconds), LONGEST_PAUSE_S);
        await sleep(1000 * seconds, undefined, { signal: dropped });
      }
    }
  }

  /** Ends the requests that are under way, so that the server stops working on them. */
  dropRequests(): void {
    this.dropping.abort();
    this.dropping = new AbortController();
  }

  private async attempt<Value>(
    path: string,
    body: unknown,
    read: ReadReply<Value>,
    dropped: AbortSignal,
  ): Promise<Value> {
    const cancel = new AbortController();
    const abort = (): void => cancel.abort();
    const timer = setTimeout(abort, 1000 * this.timeout);
    dropped.addEventListener("abort", abort);
    try {
      const reply = await send(this.address + path, body, this.#key, cancel.signal);
      this.hasAnswered = true;
      if (reply.statusCode !== 200) throw await this.failureOf(path, reply);
      return await read(reply, () => timer.refresh());
    } catch (error) {
      dropped.throwIfAborted();
      if (cancel.signal.aborted)
        throw new Setback(["gave no answer within ", remedy("timeLimit", "the --timeout"), ` of ${this.timeout} s`]);
      const { code } = error as NodeJS.ErrnoException;
      if (code === undefined) throw error;
      // One that has answered before may be restarting.
      if (this.hasAnswered || PASSING_CODES.includes(code)) throw new Setback(`lost the connection (${code})`);
      throw new UserError(`${this.address} cannot be reached (${code}). Check the address, and that the server runs.`);
    } finally {
      clearTimeout(timer);
      dropped.removeEventListener("abort", abort);
    }
  }

  private async failureOf(path: string, reply: IncomingMessage): Promise<Error> {
    const [status, url] = [reply.statusCode ?? 0, this.address + path];
    const complaint = this.quote(complaintIn((await bodyOf(reply)).toString()));
    const answer = `HTTP ${status}${complaint && `: ${complaint}`}`;
    if (PASSING_STATUSES.includes(status)) return new Setback(`failed (${answer})`, complaint, retryAfter(reply));
    if (status === 401) {
      // Its own words are left out, since they may hold part of the key.
      const cause = this.#key ? "refuses the key" : "needs a key";
      return new UserError(
        [`${this.address} ${cause} (HTTP 401). Put the right one `, remedy("serverKey", KEY_VARIABLE), "."],
        KEY_REFUSED,
      );
    }
    if (status >= 300 && status < 400) {
      const target = this.quote(reply.headers.location?.split("?")[0] ?? "elsewhere");
      return new UserError(`${url} redirects to ${target}, and redirects are not followed. Name that server itself.`);
    }
    return new Refusal(`${url} refuses the request (${answer}).`);
  }
}
