/**
 * What a user can do about an error or a warning. A message carries its remedies as data, beside its text, and each host
 * words them: the command line names a flag, and the editor names a setting or a command and offers it as a button.
 */
import { capitalised, shellWord } from "./text";

export type Host = "terminal" | "editor";

/** What a remedy's button does in the editor. */
type Action =
  | { setting: string }
  | { command: "changeReading" | "installCuda" | "checkDevices" | "chooseCheckpoint" | "setServerKey" };

type Wording = Record<Host, string> & { action?: Action };

/** With no path, the user has to find it. */
type FieldPath = readonly [field: string, path?: string];

const READING = "“Change How It Is Read”";
const reading = (terminal: string, editor: string): Wording => ({
  terminal,
  editor: `${editor} in ${READING}`,
  action: { command: "changeReading" },
});
const setting = (name: string, terminal: string, editor: (id: string) => string): Wording => ({
  terminal,
  editor: editor(`merciLens.${name}`),
  action: { setting: name },
});
const command = (name: Extract<Action, { command: string }>["command"], terminal: string, editor: string): Wording => ({
  terminal,
  editor,
  action: { command: name },
});

const asFlag = ([field, path = "PATH"]: FieldPath): string => `--field ${shellWord(`${field}=${path}`)}`;
const asPick = ([field, path]: FieldPath): string => (path ? `${path} as the ${field}` : `the field for the ${field}`);

const REMEDIES = {
  fields: (fields: FieldPath[], joint = " or ") =>
    reading(`pass ${fields.map(asFlag).join(joint)}`, `pick ${fields.map(asPick).join(joint)}`),
  responseAndQuestion: (paths: string[]) =>
    reading(
      `pass ${paths.map((path) => asFlag(["response", path])).join(" or ")}, with --field question=PATH for the prompts`,
      `pick ${paths.join(" or ")} as the response, and the field for the question,`,
    ),
  formatOrResponse: (format: string, paths: string[]) =>
    reading(
      `pass --format ${format} for the first, or ${paths.map((path) => `--field 'response=${path}'`).join(" or ")}`,
      `name the format ${format} for the first, or pick ${paths.join(" or ")} as the response,`,
    ),
  provenFields: (fields: FieldPath[], preview: string, replacesOthers: boolean) => ({
    terminal:
      `with the flags below, its first trace would be read like this:${preview}` +
      `${replacesOthers ? " Use these flags in place of yours." : ""}\nTry: ${fields.map(asFlag).join(" ")}`,
    editor: `pick ${fields.map(asPick).join(", ")} in ${READING}, and its first trace is read like this:${preview}`,
    action: { command: "changeReading" },
  }),
  textFormat: () => reading("pass --format text", "name the format text"),
  wholeEpisode: () => reading("pass --whole-episode", "choose that"),
  evalFilter: (name: string) => reading(`pass --eval-filter ${name}`, `take the filter ${name}`),
  mendEvalFilter: () => reading("mend --eval-filter", "mend the filter"),
  weighPart: () => reading("pass --reward-weights NAME=1", "weigh it, like NAME=1,"),
  trainersWeights: (like: string) =>
    reading(`pass the trainer's weights, like --reward-weights ${like}`, `give the trainer's weights, like ${like},`),
  mendWeights: () => reading("mend --reward-weights", "mend the weights"),
  unusedWeights: () => reading("--reward-weights does nothing", "nothing comes of the reward weights"),

  /** Only names the option, for a sentence that says the rest. */
  option: (name: string, flag = name) => setting(name, flag, (id) => id),
  setOption: (name: string, flag: string, value: string) =>
    setting(name, `pass ${flag} ${value}`, (id) => `set ${id} to ${value}`),
  lowerContext: () => setting("context", "lower --context", (id) => `lower ${id}, or set it to 0`),
  autoDevice: () => setting("device", "use --device auto", (id) => `set ${id} to auto`),
  databases: () => setting("sql.databases", "pass --databases", (id) => `set ${id}`),
  servedModel: () =>
    setting("server.statesModel", "with --served-model", (id) => `in ${id}, or when you are asked for it`),

  installCuda: () => command("installCuda", "run merci-lens install-cuda", "run “Merci Lens: Install CUDA Support”"),
  doctor: () => command("checkDevices", "see merci-lens doctor", "see “Merci Lens: Check Devices”"),
  model: () => command("chooseCheckpoint", "pass --model", "run “Merci Lens: Choose Checkpoint”"),
  noModel: () => command("chooseCheckpoint", "leave out --model", "choose “Wording only” in the place of a checkpoint"),
  serverKey: (variable: string) => command("setServerKey", `in ${variable}`, "in with “Merci Lens: Set Server Key”"),

  // The editor has no counterpart of these flags, or has asked the question already.
  force: (purpose = "") => ({ terminal: `, or pass --force${purpose}`, editor: "" }),
  useCpu: () => ({ terminal: " To go on without the GPU, pass --device cpu.", editor: "" }),
  checkOwnModel: () => ({ terminal: "name yours with --model", editor: "yours is checked when a job first loads it" }),
  installFromFile: () => ({
    terminal: "give its file to install-cuda --from",
    editor: "give its file to the command line's install-cuda, as the manual says",
  }),
  policyOfFamily: () => ({
    terminal: "leave out --policy, or use a backbone of its family",
    editor: "use a backbone of its family",
  }),
  headOfRun: () => ({ terminal: "pass it as --head", editor: "put it beside the run" }),
  online: () => ({ terminal: "--online", editor: "A replay" }),
  timeLimit: (flag: string) => ({ terminal: flag, editor: "the time limit" }),
  slowQuery: () => ({ terminal: "raise --sql-timeout", editor: "make that query faster, or remove that prompt" }),
} satisfies Record<string, (...values: never[]) => Wording>;

type Remedies = typeof REMEDIES;

/** Plain data, so that it can cross to another thread or process, or be stored. */
export interface Remedy {
  remedy: keyof Remedies;
  values: unknown[];
}

/** Text and remedies, in the order in which they are read. A string is only ever text, whatever it holds. */
export type Message = string | Remedy | readonly Message[];

export function remedy<Name extends keyof Remedies>(name: Name, ...values: Parameters<Remedies[Name]>): Remedy {
  return { remedy: name, values };
}

function partsOf(message: Message): (string | Wording)[] {
  if (typeof message === "string") return [message];
  if (!("remedy" in message)) return message.flatMap(partsOf);
  return [(REMEDIES[message.remedy] as (...values: unknown[]) => Wording)(...message.values)];
}

/** A remedy gets a capital where it opens a sentence. */
export function worded(message: Message, host: Host): string {
  return partsOf(message).reduce<string>((text, part) => {
    if (typeof part === "string") return text + part;
    return text + (text.endsWith(". ") ? capitalised(part[host]) : part[host]);
  }, "");
}

export function actionsIn(message: Message): Action[] {
  return partsOf(message).flatMap((part) => (typeof part !== "string" && part.action) || []);
}

export function joined(messages: readonly Message[], joint: string): Message {
  return messages.map((message, at) => (at === 0 ? message : [joint, message]));
}
