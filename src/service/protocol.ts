import { createBirpc, type BirpcReturn } from "birpc";
import type { MessagePort, Worker } from "node:worker_threads";
import { Cancelled, fromFailure, toFailure, type Failure } from "../common/errors";
import type { Message } from "../common/remedies";
import type { Progress } from "../common/reporter";
import type { Settings } from "../method/settings";
import type { LayoutOptions } from "../rollouts/formats/record-layout";
import type { PackedGroups } from "./packed-groups";

export interface RunSource {
  paths: string[];
  layout: LayoutOptions;
  /** With these, the first pass also works out what the overview needs. */
  settings?: Settings | undefined;
}

export type RunEvent =
  | { type: "outline"; changed: PackedGroups; isBeingRead: boolean; bytes: number }
  | { type: "warnings"; messages: Message[] }
  /** The files are no longer those that were read, or more of them cannot be read. */
  | { type: "stopped"; failure: Failure; isStale: boolean };

/** What the editor calls in the service's thread. The editor numbers the runs and the questions. */
export interface ServiceCalls {
  add: (run: number, source: RunSource) => void;
  ask: (id: number, runs: number[], question: string, request: unknown, topic?: string) => Promise<unknown>;
  remove: (run: number) => void;
}

/** What the service calls in the editor. */
export interface EditorCalls {
  tell: (run: number, event: RunEvent) => void;
  progress: (id: number, progress: Progress) => void;
}

/** Either end of the service's channel. An error would lose its class on the way, so it crosses as data, in birpc's `e`. */
export function connect<Remote extends object, Local extends object>(
  port: MessagePort | Worker,
  local: Local,
): BirpcReturn<Remote, Local> {
  return createBirpc<Remote, Local>(local, {
    post: (message) => port.postMessage(message),
    on: (receive) => void port.on("message", receive),
    timeout: -1,
    serialize: ({ e, ...message }: { e?: unknown }) => ({
      ...message,
      e: e && (e instanceof Cancelled ? "cancelled" : toFailure(e)),
    }),
    deserialize: ({ e, ...message }: { e?: Failure | "cancelled" }) => ({
      ...message,
      e: e && (e === "cancelled" ? new Cancelled() : fromFailure(e)),
    }),
  });
}
