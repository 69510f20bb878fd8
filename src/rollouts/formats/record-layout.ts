import { sum } from "d3-array";
import { UserError } from "../../common/errors";
import { remedy } from "../../common/remedies";
import type { RewardWeights } from "../rewards/components";
import type { ReadOptions } from "../containers/record";
import { expectedAnswerIn } from "../fields/expected-answer";
import { FIELD_NAMES, readField, traitsOf, type FieldName } from "../fields/fields";
import { FORMATS, NATIVE_FORMAT, type Format } from "./known-formats";
import { isList, without, type JsonObject } from "../containers/json";
import { choicesAlong, keyForm, parsePath, spellingOf, valueAt, type Choice, type Path } from "../fields/paths";
import { NoResponse, type Note } from "./quirks";
import { RewardRule } from "../rewards/reward-rule";
import { settlePrompt } from "../chat/prompt-boundary";
import { responseText } from "../chat/turns";
import type { Extract } from "../fields/extract";

export interface LayoutOptions {
  format?: string | undefined;
  /** `--field` paths, which win over the format's. */
  fields?: Record<string, string> | undefined;
  rewardWeights?: RewardWeights | undefined;
  /** Which of lm-evaluation-harness's filters gives the rewards; by default the first. */
  filter?: string | undefined;
  /** In a chat transcript, the response starts at the first assistant's turn. */
  wholeEpisode?: boolean | undefined;
}

type Way = [text: string, path: Path];

const openingKey = ([first]: Path): string | undefined =>
  typeof first === "object" && "key" in first ? first.key : undefined;

function wayInto(record: JsonObject, ways: Way[]): Way {
  const opens = ([, path]: Way): boolean => spellingOf(record, openingKey(path) ?? "") !== undefined;
  return (ways.length > 1 && ways.find(opens)) || ways[0]!;
}

/** Beside a list of responses, a list of numbers is more likely one for each of them, and is refused. */
function summed(reward: unknown, choices: readonly Choice[], note: Note): unknown {
  const isSeries = isList(reward) && reward.length > 0 && reward.every(Number.isFinite);
  if (!isSeries || (choices[0] && "among" in choices[0] && choices[0].among === reward.length)) return reward;
  note("a reward that is a list is taken to have one value for each token or turn, and is summed");
  return sum(reward as number[]);
}

/** A format with the user's own paths applied: it takes records apart. */
export class RecordLayout {
  private readonly ways = new Map<FieldName, Way[]>();

  constructor(
    readonly format: Format,
    private readonly overrides: Record<string, string> = {},
    private readonly rewardRule = new RewardRule(),
    private readonly wholeEpisode = false,
  ) {
    // In a layout of the user's own, a key that happens to be named `prompt` must not win over the one that they chose.
    const hasOwnPrompt = overrides["response"] && (overrides["question"] ?? overrides["messages"]);
    const paths = without(format.paths, hasOwnPrompt ? ["prompt", "messages"] : []) as Format["paths"];
    for (const [name, texts] of Object.entries({ ...paths, ...overrides })) {
      const ways = [texts].flat().map((text): Way => [text, parsePath(text)]);
      // A table's column may have a dot in its name.
      if (overrides[name]?.includes(".")) ways.push([overrides[name], [{ key: overrides[name] }]]);
      this.ways.set(name as FieldName, ways);
    }
  }

  /** The layouts that a file may turn out to have, in the order to try them. */
  static candidates({ format, fields = {}, wholeEpisode }: LayoutOptions, rewardRule?: RewardRule): RecordLayout[] {
    const unknown = Object.keys(fields).find((name) => !FIELD_NAMES.includes(name as FieldName));
    if (unknown) throw new UserError(`There is no field "${unknown}". The fields are ${FIELD_NAMES.join(", ")}.`);
    const named = FORMATS.filter(({ name }) => name === format);
    if (format !== undefined && named.length === 0) {
      throw new UserError(`There is no format "${format}". The formats are ${FORMATS.map((f) => f.name).join(", ")}.`);
    }
    // A path for the response replaces what formats are recognised by, so only our own field names remain.
    const formats =
      format !== undefined
        ? [{ ...named[0]!, signs: [], accepts: undefined }]
        : fields["response"]
          ? [NATIVE_FORMAT]
          : FORMATS;
    return formats.map((one) => new RecordLayout(one, fields, rewardRule, wholeEpisode));
  }

  /** This layout, with its records reshaped in another way. */
  reshapedBy(reshape: NonNullable<Format["reshape"]>): RecordLayout {
    return new RecordLayout({ ...this.format, reshape }, this.overrides, this.rewardRule, this.wholeEpisode);
  }

  /** What the reader of a table must know before any layout has been chosen. */
  static columnsOf(layouts: readonly RecordLayout[]): NonNullable<ReadOptions["columns"]> {
    const columns = (wanted: (name: FieldName) => unknown): Set<string> => {
      const ways = layouts.flatMap((layout) => [...layout.ways].flatMap(([name, ways]) => (wanted(name) ? ways : [])));
      return new Set(ways.flatMap(([, path]) => (path.length === 1 ? keyForm(openingKey(path) ?? "*") : [])));
    };
    const text = columns((name) => traitsOf(name).isText)
      .add("question")
      .add("system");
    return { text, response: columns((name) => name === "response") };
  }

  recognises(record: JsonObject): boolean {
    if (!(this.format.signs ?? []).every((keys) => keys.some((key) => spellingOf(record, key)))) return false;
    if (this.format.accepts?.(record) === false) return false;
    try {
      const shaped = this.shape(record, () => {});
      const path = this.responsePath(shaped);
      const hasText = this.choices(shaped).some(
        (choices) => responseText(valueAt(shaped, path, choices)) !== undefined,
      );
      return hasText || this.hasOnlyIds(shaped);
    } catch (error) {
      if (error instanceof UserError) return error instanceof NoResponse;
      throw error;
    }
  }

  /** The record as `choices` and `extract` need it. */
  shape(record: JsonObject, note: Note): JsonObject {
    return this.format.reshape?.(record, note, this.wholeEpisode) ?? record;
  }

  choices(record: JsonObject): Choice[][] {
    return choicesAlong(record, this.responsePath(record));
  }

  private hasOnlyIds(record: JsonObject): boolean {
    const [path, ways] = [this.responsePath(record), this.ways.get("response_ids")];
    if (!ways || this.overrides["response"] || path.includes("every item") || valueAt(record, path, []) != null)
      return false;
    return isList(valueAt(record, wayInto(record, ways)[1], []));
  }

  private responsePath(record: JsonObject): Path {
    return wayInto(record, this.ways.get("response")!)[1];
  }

  extract(record: JsonObject, choices: Choice[], note: Note = () => {}): Extract {
    return this.rewardRule.apply(this.take(record, choices, note), this.format, note);
  }

  /** Shows a record's rewards to the rule ahead of their turn. Its faults are reported when that comes. */
  preview(row: JsonObject): void {
    try {
      const record = this.shape(row, () => {});
      for (const choices of this.choices(record)) this.rewardRule.meet(this.take(record, choices));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
    }
  }

  private take(record: JsonObject, choices: Choice[], note: Note = () => {}): Extract {
    const fields: Record<string, unknown> = {};
    const taken = new Set(this.format.omit?.map((key) => spellingOf(record, key)));
    for (const [name, ways] of this.ways) {
      const [text, path] = wayInto(record, ways);
      try {
        const value = valueAt(record, path, choices);
        fields[name] = readField(name, name === "reward" ? summed(value, choices, note) : value);
        const isCarried = traitsOf(name).carriesOthers && value != null && fields[name] === undefined;
        const isWhole = path.slice(1).every((step) => typeof step === "string") || path.includes("every item");
        const key = openingKey(path);
        if (key !== undefined && isWhole && !isCarried) taken.add(spellingOf(record, key));
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        // In a layout of the user's own, a key may have one of our names by chance.
        const isByChance = this.format === NATIVE_FORMAT && this.overrides["response"] && !this.overrides[name];
        if (!isByChance) throw new UserError(`"${text}": ${error.message}`);
        note([
          `some values of "${text}" are not ${traitsOf(name).expected}, so those are not read as the ${name}. If the ${name} is elsewhere, `,
          remedy("fields", [[name]]),
        ]);
      }
    }
    const leftovers = this.leftovers(record, choices[0], taken);
    if (!this.overrides["answer"]) fields["answer"] ??= expectedAnswerIn(leftovers);
    if (this.hasOnlyIds(record)) {
      fields["response"] = "";
      note("it holds token ids and no text. Scoring it with the policy's checkpoint turns them into text");
    }
    const settled = settlePrompt(
      fields,
      valueAt(record, this.responsePath(record), choices),
      "inverse_counts" in record,
    );
    return { fields: this.format.refine?.(settled, record) ?? settled, choices, leftovers };
  }

  private leftovers(record: JsonObject, choice: Choice | undefined, taken: Set<string | undefined>): JsonObject {
    let entries = Object.entries(record).filter(([key, value]) => !taken.has(key) && value !== undefined);
    if (choice && "among" in choice) {
      // A list as long as the responses runs beside them.
      const isParallel = (value: unknown): value is unknown[] => isList(value) && value.length === choice.among;
      entries = entries.map(([key, value]) => [key, isParallel(value) ? value[choice.index] : value]);
    } else if (choice && this.responsePath(record)[0] === "every key") {
      const siblings = this.choices(record).flatMap(([other]) => (other && "key" in other ? [other.key] : []));
      entries = [["name", choice.key], ...entries.filter(([key]) => !siblings.includes(key))];
    }
    return Object.fromEntries(entries);
  }
}
