import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import * as vscode from "vscode";
import { NEEDS_ACTIVATION, NEEDS_LAYERS, type HeadChoice, type NetworkShape } from "../../counters/head";
import { findHead, headsNear } from "../../counters/identity";
import { openHead } from "../../counters/open";
import { savedHeadsIn } from "../../counters/training-folder";
import { DEFAULT_MODEL } from "../../common/defaults";
import { UserError } from "../../common/errors";
import { remedy } from "../../common/remedies";
import { isFolder } from "../../common/files";
import type { RunningOptions } from "../../jobs/backbone";
import type { MaskOptions } from "../../jobs/masks";
import type { CheckRequest, ScorerChoice } from "../../jobs/protocol";
import { known } from "../../method/statistics";
import { KEY_REFUSED, serverAddress } from "../../model/servers/options";
import type { Subject } from "../../features/trace/subject";
import type { Choices } from "../choices";
import { pickActivation, pickCheckpoint, pickHead, pickLayers } from "../model-pickers";
import { pathsOf } from "../open-runs";
import { askForText, pick, type Option } from "../pickers";
import type { ResidentEngine } from "../resident-engine";
import { deviceSettings, savedSettings, serverSettings, SERVER_USES, type ServerUse } from "../settings";

type Answers = NetworkShape & Pick<RunningOptions, "serverKey">;

const secretFor = (server: string): string => `key ${serverAddress(server)}`;

/** Refuses what is no head. How a head is wired is asked by the job that needs to know. */
async function checkHead(head: string): Promise<void> {
  try {
    if (savedHeadsIn(head).length === 0) await openHead({ head });
  } catch (error) {
    if (!(error instanceof UserError && (error.kind === NEEDS_ACTIVATION || error.kind === NEEDS_LAYERS))) throw error;
  }
}

/** What jobs are run with: the backbone, the head, the device or server, and what only the user can say of them. */
export class ModelSetup {
  constructor(
    private readonly choices: Choices,
    private readonly secrets: vscode.SecretStorage,
    private readonly engine: ResidentEngine,
    private readonly exampleHead: string,
  ) {}

  async chooseCheckpoint(others: Option<string>[] = [], title = "Choose the backbone checkpoint"): Promise<string> {
    const hint = "Choose the checkpoint that training started from. Its hidden states are counted.";
    const model = await pickCheckpoint(title, hint, this.choices.get("model"), others, true);
    await this.keepCheckpoint("model", model, serverSettings("states").server ? "served" : "backbone");
    return model;
  }

  async choosePolicy(title: string, hint: string): Promise<string> {
    const policy = await pickCheckpoint(title, hint, this.choices.get("policy") ?? this.choices.get("model"));
    await this.keepCheckpoint("policy", policy, "policy");
    return policy;
  }

  /** A checkpoint that is refused is not remembered, so the earlier choice stands. */
  private async keepCheckpoint(key: "model" | "policy", model: string, use: CheckRequest["use"]): Promise<void> {
    if (model === this.choices.get(key)) return;
    await this.engine.ask("checkCheckpoint", { model, use, ...deviceSettings() }, vscode.ProgressLocation.Notification);
    await this.choices.set(key, model);
  }

  /** Asks for a head for one job. What Score Rollouts counts against stays as it is. */
  async askForHead<Other extends string | undefined = string>(
    title?: string,
    others: Option<Other>[] = [],
  ): Promise<string | Other> {
    const { choices } = this;
    const example = choices.get("model") === DEFAULT_MODEL ? this.exampleHead : undefined;
    const offered = { last: choices.get("lastHead"), chosen: choices.get("head"), example };
    const head = await pickHead(offered, others, title);
    if (head !== undefined) {
      await checkHead(head);
      await choices.set("lastHead", head);
    }
    return head;
  }

  /** The head that the status bar names. */
  chosenHead(): string | undefined {
    const head = this.choices.get("head");
    if (head === undefined || existsSync(head)) return head;
    throw new UserError(
      `The chosen head, ${head}, no longer exists. Run “Merci Lens: Choose Head” to choose another, or none.`,
    );
  }

  /** The very backbone and head that scored a trace. */
  async scorerChoiceOf({ address, trace }: Subject): Promise<ScorerChoice> {
    const { model, head } = trace.trace.merci ?? {};
    const folders = pathsOf(address.run).flatMap((path) => [path, dirname(path)]);
    // A run that is handed on with its model names that by its folder.
    const beside = model && folders.map((folder) => join(folder, model.name)).find(isFolder);
    const backbone = beside ?? model?.name ?? (await this.chooseCheckpoint());
    const likely = known([
      ...headsNear(pathsOf(address.run), head),
      this.choices.get("head"),
      this.choices.get("lastHead"),
      this.exampleHead,
    ]);
    let choice: HeadChoice | undefined = head?.fingerprint ? findHead(likely, head) : undefined;
    if (!choice) {
      const chosen = await this.askForHead(head && `Where is ${head.name}?`);
      choice = head?.fingerprint ? findHead([chosen], head) : { head: chosen };
      if (!choice) {
        throw new UserError(
          `This run was scored with ${head?.name}, and ${basename(chosen)} is another head, so the bonuses would not be comparable. Choose that head, or score the run again.`,
        );
      }
    }
    return { model: backbone, ...choice, ...deviceSettings() };
  }

  async running(use: ServerUse): Promise<RunningOptions & MaskOptions> {
    const options = serverSettings(use);
    return {
      ...(use === "states" && { rules: savedSettings().settings.rules }),
      ...deviceSettings(),
      ...options,
      serverKey: options.server && (await this.secrets.get(secretFor(options.server))),
    };
  }

  async setServerKey(): Promise<void> {
    const servers = [...new Set(known(SERVER_USES.map((use) => serverSettings(use).server)))];
    if (servers.length === 0)
      throw new UserError([
        "No server is set. Set ",
        remedy("option", "server.sampling"),
        " or ",
        remedy("option", "server.states"),
        " first.",
      ]);
    const options = servers.map((server) => ({ label: serverAddress(server), choose: () => server }));
    await this.askForKey(servers.length > 1 ? await pick("Which server?", "", options) : servers[0]!);
  }

  private async askForKey(server: string): Promise<string> {
    const key = await askForText(`The key of ${serverAddress(server)}`, "It is stored in the editor's secret storage", {
      password: true,
    });
    await this.secrets.store(secretFor(server), key);
    return key;
  }

  /** Tries a request, and again after each question that it raises. None is asked twice. */
  async asking<Request extends { head?: string | undefined; server?: string | undefined }, Result>(
    request: Request,
    attempt: (request: Request & Answers) => Promise<Result>,
    answers: Answers = {},
  ): Promise<Result> {
    try {
      return await attempt({ ...request, ...answers });
    } catch (error) {
      const more = error instanceof UserError && (await this.answer(error, request, answers));
      if (!more) throw error;
      return this.asking(request, attempt, { ...answers, ...more });
    }
  }

  private async answer(
    { kind, choices }: UserError,
    { head, server }: { head?: string | undefined; server?: string | undefined },
    given: Answers,
  ): Promise<Answers | null> {
    if (kind === KEY_REFUSED && server && !given.serverKey) return { serverKey: await this.askForKey(server) };
    if (kind === NEEDS_LAYERS && head && !given.layers) return { layers: await pickLayers(head, choices ?? []) };
    if (kind !== NEEDS_ACTIVATION || !head || given.activation) return null;
    const activations = this.choices.get("activations") ?? {};
    const activation = await pickActivation(head, activations[head]);
    await this.choices.set("activations", { ...activations, [head]: activation });
    return { activation };
  }
}
