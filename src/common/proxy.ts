/** Downloads, through the proxy that the editor's settings or the usual variables name. Node's own fetch ignores both. */
import type { Dispatcher, RequestInit as ProxiedInit } from "undici";
import { UserError } from "./errors";

/** The editor's `http.proxy` and `http.noProxy` reach the processes that it starts in these variables. */
export const EDITOR_PROXY = "MERCI_LENS_PROXY";
export const EDITOR_NO_PROXY = "MERCI_LENS_NO_PROXY";

const dispatchers = new Map<string, Dispatcher>();

/** The first of these variables that is set, in either case. */
function firstSet(...names: string[]): { name: string; value: string } | undefined {
  const name = names.flatMap((name) => [name.toLowerCase(), name]).find((name) => process.env[name]?.trim());
  return name === undefined ? undefined : { name, value: process.env[name]!.trim() };
}

/** A message never has the address whole, since it may hold a password. */
function proxyFor(scheme: "HTTP" | "HTTPS"): { address: URL; source: string } | undefined {
  const { name, value } = firstSet(EDITOR_PROXY, `${scheme}_PROXY`, "ALL_PROXY", "HTTP_PROXY") ?? {};
  if (!name || !value) return undefined;
  const source = name.toUpperCase() === EDITOR_PROXY ? "the setting http.proxy" : name;
  // Host names always go to a SOCKS proxy unresolved, which is what curl's "socks5h" asks for.
  const address = value.includes("://") ? value.replace(/^socks5h:/, "socks5:") : `http://${value}`;
  if (URL.canParse(address) && /^(?:https?|socks5?):\/\//i.test(address)) return { address: new URL(address), source };
  throw new UserError(`The proxy in ${source} is not an http, https or socks5 address. Write it as http://host:port.`);
}

/** For the message of a request that failed: a clause to add, or nothing if no proxy is set. */
export function proxyNote(url: string): string {
  const proxy = proxyFor(url.startsWith("https:") ? "HTTPS" : "HTTP");
  return proxy ? `; ${proxy.source} names the proxy ${proxy.address.host}` : "";
}

export async function fetchThroughProxy(url: string | URL, init: RequestInit = {}): Promise<Response> {
  // It loads late, since most commands download nothing.
  const { EnvHttpProxyAgent, fetch } = await import("undici");
  const options = {
    httpProxy: proxyFor("HTTP")?.address.href ?? "",
    httpsProxy: proxyFor("HTTPS")?.address.href ?? "",
    noProxy: firstSet(EDITOR_NO_PROXY, "NO_PROXY")?.value ?? "",
    // Many proxies open tunnels to the https port only.
    proxyTunnel: false,
  };
  const key = JSON.stringify(options);
  if (!dispatchers.has(key)) dispatchers.set(key, new EnvHttpProxyAgent(options));
  return await fetch(url, { ...(init as ProxiedInit), dispatcher: dispatchers.get(key)! });
}
