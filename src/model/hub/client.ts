import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { causeOf, UserError } from "../../common/errors";
import { fetchThroughProxy, proxyNote } from "../../common/proxy";
import { isCommit } from "./name";
import { RateLimited } from "./rate-limit";

// @huggingface/hub's downloader is not used: it needs an API that mirrors do not serve, reports no progress, and
// names snapshots in a way that Python's client does not find. This is the protocol that Python's client speaks.

const TIMEOUT_S = { usual: 30, longest: 3600 };
const MAX_REDIRECTS = 5;

/** The hub gave no answer, as opposed to refusing. What is cached can still be used. */
export class HubUnreachable extends UserError {}

export interface RemoteFile {
  url: string;
  commit: string;
  /** The file's git object id, or for a large file its SHA-256. */
  etag: string;
  size: number | null;
}

const isSet = (variable: string): boolean => /^(?:1|true|yes|on)$/i.test(process.env[variable] ?? "");

export const isOffline = (): boolean => isSet("HF_HUB_OFFLINE");

/** To huggingface_hub, the token in HF_TOKEN is as implicit as the saved one. */
const withholdsToken = (): boolean => isSet("HF_HUB_DISABLE_IMPLICIT_TOKEN");

export function timeoutMs(variable: string): number {
  return Math.ceil(1000 * Math.min(Math.max(0, Number(process.env[variable])) || TIMEOUT_S.usual, TIMEOUT_S.longest));
}

function endpoint(): string {
  return (process.env["HF_ENDPOINT"] || "https://huggingface.co").replace(/\/+$/, "");
}

function token(): string | undefined {
  if (withholdsToken()) return undefined;
  const { HF_TOKEN, HF_TOKEN_PATH, HF_HOME, XDG_CACHE_HOME } = process.env;
  const home = HF_HOME || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "huggingface");
  const saved = HF_TOKEN_PATH || join(home, "token");
  return HF_TOKEN?.trim() || (existsSync(saved) ? readFileSync(saved, "utf8").trim() : undefined);
}

/** fetch drops the token by itself when a redirect leads to another origin. */
export async function request(url: string, init: RequestInit, headers: Record<string, string> = {}): Promise<Response> {
  const secret = token();
  const response = await fetchThroughProxy(url, {
    ...init,
    headers: { "accept-encoding": "identity", ...(secret && { authorization: `Bearer ${secret}` }), ...headers },
  }).catch((error: unknown) => {
    if (error instanceof UserError) throw error;
    throw new HubUnreachable(`${endpoint()} could not be reached (${causeOf(error)}${proxyNote(url)})`);
  });
  if (response.status !== 429) return response;
  await response.body?.cancel();
  throw new RateLimited(response);
}

/** Follows the hub's own redirects, for renamed models, but not one to storage, whose reply lacks the metadata. */
async function head(url: string, redirectsLeft = MAX_REDIRECTS): Promise<Response> {
  // A mirror may have to fetch a file before it can describe it.
  const signal = AbortSignal.timeout(timeoutMs("HF_HUB_ETAG_TIMEOUT"));
  const response = await request(url, { method: "HEAD", redirect: "manual", signal });
  const location = response.headers.get("location");
  if (location && !URL.canParse(location, url))
    throw new HubUnreachable(`${endpoint()} redirects to something that is no address`);
  const next = location ? new URL(location, url) : null;
  const staysOnHub = next?.origin === new URL(url).origin && !response.headers.has("x-linked-etag");
  return next && staysOnHub && redirectsLeft > 0 ? head(next.href, redirectsLeft - 1) : response;
}

/** Null when the model has no such file. */
export async function describeFile(model: string, revision: string, name: string): Promise<RemoteFile | null> {
  const url = `${endpoint()}/${model}/resolve/${encodeURIComponent(revision)}/${name}`;
  const { status, headers } = await head(url);
  if (status === 404) return null;
  if (status === 401 || status === 403) {
    throw new UserError(
      `${model} is not a folder, and ${endpoint()} refuses it (HTTP ${status}). Check the name; for a private or ` +
        `gated model, ${withholdsToken() ? "unset HF_HUB_DISABLE_IMPLICIT_TOKEN, which keeps your token from being sent" : "set HF_TOKEN"}.`,
    );
  }
  if (status >= 400) throw new HubUnreachable(`${endpoint()} answered HTTP ${status}`);
  const commit = headers.get("x-repo-commit") ?? "";
  const etag = (headers.get("x-linked-etag") ?? headers.get("etag") ?? "").replace(/^W\/|"/g, "");
  // Both become file names.
  if (!isCommit(commit) || !/^[\w-]+$/.test(etag)) {
    throw new HubUnreachable(`${endpoint()} does not answer like a model hub`);
  }
  const size = headers.get("x-linked-size") ?? (status === 200 ? headers.get("content-length") : null);
  return { url, commit, etag, size: size === null ? null : Number(size) };
}
