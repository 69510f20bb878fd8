import { basename, dirname, join } from "node:path";
import { NEEDS_ACTIVATION } from "../cfn/head";
import { findHead } from "../cfn/identity";
import { DEFAULT_MODEL } from "../common/defaults";
import { UserError } from "../common/errors";
import type { Instruments } from "../engine/protocol";
import { known } from "../merci/statistics";
import type { Subject } from "../views/subject";
import type { Choices } from "./choices";
import type { JobRunner } from "./job-runner";
import type { Messages } from "./messages";
import type { Navigator } from "./navigator";
import { pickActivation, pickCheckpoint, pickFiles, pickHead, pickOutput, type Option } from "./pickers";
import { samplingSettings } from "./settings";
import type { Drafts } from "./trace/drafts";

/** The questions that lead up to each job, and what follows it. */
export class Workflows {
  constructor(
    private readonly choices: Choices,
    private readonly jobs: JobRunner,
    private readonly navigator: Navigator,
    private readonly drafts: Drafts,
    private readonly messages: Messages,
    private readonly exampleHead: string,
  ) {}

  async chooseCheckpoint(): Promise<string> {
    const hint = "The model that the head reads: in MERCI, the checkpoint that training started from.";
    const model = await pickCheckpoint("Choose the backbone checkpoint", hint, this.choices.get("model"));
    await this.choices.set("model", model);
    return model;
  }

  /** `scoring` are the files about to be scored, which a head can be fitted on for want of others. */
  async chooseHead(scoring: string[] = []): Promise<string> {
    const model = this.choices.get("model") ?? (await this.chooseCheckpoint());
    const waysToFit: Option<string>[] = [
      {
        label: "$(add) Fit a head on earlier rollouts…",
        description: "shows what is new against them, as in training",
        choose: async () => this.fitOn(await pickFiles("Rollouts for the head to count", true), model),
      },
    ];
    if (scoring.length > 0) {
      waysToFit.push({
        label: "$(add) Fit a head on these rollouts",
        description: "shows what is rare among them",
        choose: () => this.fitOn(scoring, model),
      });
    }
    const example = model === DEFAULT_MODEL ? this.exampleHead : undefined;
    const head = await pickHead(this.choices.get("head"), example, waysToFit);
    await this.choices.set("head", head);
    return head;
  }

  async fitHead(files: string[]): Promise<void> {
    const inputs = files.length > 0 ? files : await pickFiles("Rollouts for the head to count", true);
    await this.choices.set("head", await this.fitOn(inputs, await this.chooseCheckpoint()));
  }

  async score(files: string[]): Promise<void> {
    const inputs = files.length > 0 ? files : await pickFiles("Rollouts to score", true);
    const output = await pickOutput(inputs[0]!, ".merci.jsonl");
    const model = await this.chooseCheckpoint();
    const head = await this.chooseHead(inputs);
    const summary = await this.askingForActivation({ inputs, model, head, ...output }, (request) =>
      this.jobs.run("score", request),
    );
    void this.messages.inform(`${summary} into ${basename(output.out)}.`);
    await this.navigator.openRun(output.out);
  }

  async sample(files: string[]): Promise<void> {
    const settings = samplingSettings();
    const prompts = files[0] ?? (await pickFiles('Prompts: lines of {"question": …, "answer": …}', false))[0]!;
    const hint = `${settings.groupSize} answers to each prompt, at temperature ${settings.temperature}; see Settings.`;
    const last = this.choices.get("policy") ?? this.choices.get("model");
    const policy = await pickCheckpoint("Choose the policy that answers", hint, last);
    await this.choices.set("policy", policy);
    const output = await pickOutput(prompts, ".samples.jsonl");
    const summary = await this.jobs.run("sample", { prompts, policy, ...settings, ...output });
    if (await this.messages.inform(`${summary}, into ${basename(output.out)}.`, "Score Them")) {
      await this.score([output.out]);
    }
  }

  /** A copy of a trace, to be rescored by the very backbone and head that scored it. */
  async editTrace({ run, trace }: Subject): Promise<void> {
    const { model, head } = trace.trace.merci ?? {};
    const nearby = known([head && join(dirname(run.path), basename(head.name)), this.choices.get("head")]);
    const backbone = model?.name ?? (await this.chooseCheckpoint());
    let choice = head?.fingerprint ? findHead([...nearby, this.exampleHead], head) : undefined;
    if (!choice) {
      const chosen = await pickHead(this.choices.get("head"), undefined, []);
      choice = head?.fingerprint ? findHead([chosen], head) : { head: chosen };
      if (!choice) {
        throw new UserError(
          `This run was scored with ${head?.name}, and ${basename(chosen)} is another head, so the bonuses would not be comparable. Choose that head, or score the run again.`,
        );
      }
      await this.choices.set("head", chosen);
    }
    const origin = { run: run.path, trace: trace.index };
    await this.askingForActivation({ model: backbone, ...choice }, (instruments) =>
      this.drafts.open(trace.trace.response, instruments, origin),
    );
  }

  async scoreText(text: string): Promise<void> {
    const model = await this.chooseCheckpoint();
    await this.askingForActivation({ model, head: await this.chooseHead() }, (instruments) =>
      this.drafts.open(text, instruments),
    );
  }

  private async fitOn(inputs: string[], model: string): Promise<string> {
    const output = await pickOutput(inputs[0]!, ".head.safetensors");
    const summary = await this.jobs.run("fit", { inputs, model, seed: 0, ...output });
    void this.messages.inform(`${summary} into ${basename(output.out)}.`);
    return output.out;
  }

  private async askingForActivation<Request extends Instruments, Result>(
    request: Request,
    attempt: (request: Request) => Promise<Result>,
  ): Promise<Result> {
    const activations = this.choices.get("activations") ?? {};
    try {
      return await attempt(request);
    } catch (error) {
      if (!(error instanceof UserError && error.kind === NEEDS_ACTIVATION)) throw error;
      const activation = await pickActivation(request.head, activations[request.head]);
      await this.choices.set("activations", { ...activations, [request.head]: activation });
      return attempt({ ...request, activation });
    }
  }
}
