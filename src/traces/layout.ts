import { UserError } from "../common/errors";
import { FIELD_NAMES, readField, type FieldName, type Fields } from "./fields";
import { FORMATS, NATIVE_FORMAT, type Format } from "./formats";
import { choicesAlong, parsePath, spellingOf, valueAt, type Choice, type Path } from "./paths";
import type { JsonObject } from "./records";

export interface LayoutOptions {
  format?: string | undefined;
  /** `--field` paths, which win over the format's. */
  fields?: Record<string, string> | undefined;
}

/** One trace's share of a record. */
export interface Extract {
  fields: Fields;
  choices: Choice[];
  /** The record's keys that no field took. */
  leftovers: JsonObject;
}

/** A format with the user's own paths applied: it takes records apart. */
export class Layout {
  private readonly paths: [FieldName, string, Path][];
  private readonly responsePath: Path;

  constructor(
    readonly format: Format,
    overrides: Record<string, string> = {},
  ) {
    const paths = { ...format.paths, ...overrides };
    this.paths = Object.entries(paths).map(([name, text]) => [name as FieldName, text, parsePath(text)]);
    this.responsePath = parsePath(paths.response);
  }

  /** The layouts that a file may turn out to have, in the order to try them. */
  static candidates({ format, fields = {} }: LayoutOptions): Layout[] {
    const unknown = Object.keys(fields).find((name) => !FIELD_NAMES.includes(name as FieldName));
    if (unknown) throw new UserError(`There is no field "${unknown}". The fields are ${FIELD_NAMES.join(", ")}.`);
    const named = FORMATS.filter(({ name }) => name === format);
    if (format !== undefined && named.length === 0) {
      throw new UserError(`There is no format "${format}". The formats are ${FORMATS.map((f) => f.name).join(", ")}.`);
    }
    if (format !== undefined) return named.map((one) => new Layout({ ...one, signs: [] }, fields));
    // A path for the response replaces what formats are recognised by, so only our own field names remain.
    return (fields["response"] ? [NATIVE_FORMAT] : FORMATS).map((one) => new Layout(one, fields));
  }

  recognises(record: JsonObject): boolean {
    const signed = (this.format.signs ?? []).every((keys) => keys.some((key) => spellingOf(record, key)));
    return signed && this.choices(record).some((choices) => this.hasResponse(record, choices));
  }

  choices(record: JsonObject): Choice[][] {
    return choicesAlong(record, this.responsePath);
  }

  private hasResponse(record: JsonObject, choices: Choice[]): boolean {
    return typeof valueAt(record, this.responsePath, choices) === "string";
  }

  extract(record: JsonObject, choices: Choice[]): Extract {
    const fields: Fields = {};
    const taken = new Set<string | undefined>();
    for (const [name, text, path] of this.paths) {
      try {
        const value = valueAt(record, path, choices);
        const field = readField(name, value);
        Object.assign(fields, { [name]: field });
        const first = path[0];
        const isWhole = path.slice(1).every((step) => typeof step === "string");
        // An answer that is not plain text, or a label such as 0.5, is kept as it stands among the leftovers.
        const isRead = field !== undefined || (name !== "answer" && name !== "correct") || value == null;
        if (typeof first === "object" && "key" in first && isRead && (isWhole || path.includes("every item"))) {
          taken.add(spellingOf(record, first.key));
        }
      } catch (error) {
        throw error instanceof UserError ? new UserError(`"${text}": ${error.message}`) : error;
      }
    }
    const leftovers = this.leftovers(record, choices[0], taken);
    return { fields: this.format.refine?.(fields, record) ?? fields, choices, leftovers };
  }

  private leftovers(record: JsonObject, choice: Choice | undefined, taken: Set<string | undefined>): JsonObject {
    let entries = Object.entries(record).filter(([key]) => !taken.has(key));
    if (choice && "among" in choice) {
      // A list as long as the responses runs beside them.
      const isParallel = (value: unknown): value is unknown[] => Array.isArray(value) && value.length === choice.among;
      entries = entries.map(([key, value]) => [key, isParallel(value) ? value[choice.index] : value]);
    } else if (choice && this.responsePath[0] === "every key") {
      const siblings = this.choices(record).flatMap(([other]) => (other && "key" in other ? [other.key] : []));
      entries = [["name", choice.key], ...entries.filter(([key]) => !siblings.includes(key))];
    }
    return Object.fromEntries(entries);
  }
}
