import {
  ABLATIONS,
  BONUS_TARGETS,
  ESTIMATORS,
  LENGTH_RULES,
  PRESETS,
  type SettingOverrides,
  type Settings,
} from "../../src/method/settings";
import { NOISE_WORDS } from "../../src/features/trace/wording/noise";
import { NOISE_KINDS, NOISE_RULES } from "../../src/method/noise/marks";
import { DEFAULTS } from "../../src/features/what-if/what-if";
import type { FromPanel, PanelModel } from "../../src/features/inspector/protocol";
import { SETTING_WORDS, settingLabels } from "../../src/features/what-if/settings-wording";
import { button, checkbox, dropdown } from "../controls";
import { place, type Box } from "../page";

type Named<Value> = { [Key in keyof Settings]: Settings[Key] extends Value ? Key : never }[keyof Settings];

type Control =
  | { slider: Named<number>; range: [min: number, max: number, step: number] }
  | { choice: Named<string | null>; options: readonly string[] }
  | { switches: [Named<boolean>, string][] };

const AUTO = "auto";

/** The first few are what most what-ifs need; the rest are folded away. */
const MAIN_CONTROLS: Control[] = [
  { slider: "top", range: [0, 1, 0.01] },
  { slider: "minRun", range: [1, 12, 1] },
  { slider: "gamma", range: [0, 2, 0.01] },
  { slider: "alpha", range: [0, 1, 0.01] },
  {
    switches: [
      ["noiseFilter", "Noise filter:"],
      ...NOISE_KINDS.flatMap((kind): [Named<boolean>, string][] => {
        const { setting } = NOISE_RULES[kind];
        return setting ? [[setting, NOISE_WORDS[kind].label]] : [];
      }),
    ],
  },
];
const MORE_CONTROLS: Control[] = [
  { choice: "preset", options: PRESETS },
  { slider: "repeatWindow", range: [2, 48, 1] },
  { slider: "repeatCount", range: [1, 10, 1] },
  { slider: "scriptShare", range: [0, 1, 0.01] },
  { choice: "length", options: LENGTH_RULES },
  { choice: "estimator", options: [AUTO, ...ESTIMATORS] },
  { choice: "ablation", options: ABLATIONS },
  { choice: "bonusFor", options: BONUS_TARGETS },
  { switches: [["gammaSchedule", "γ falls with the step"]] },
];

type Show = (model: PanelModel) => void;

/** Built once and only updated, because a slider that was replaced would slip from under the pointer. */
function addSlider(
  row: Box,
  { slider: name, range }: Extract<Control, { slider: unknown }>,
  attempt: (change: SettingOverrides) => void,
): Show {
  const [min, max, step] = range;
  const [label, meaning] = SETTING_WORDS[name];
  row.attr("title", meaning).append("label").attr("for", `try-${name}`).text(label);
  const input = row
    .append("input")
    .attr("id", `try-${name}`)
    .attr("type", "range")
    .attr("min", min)
    .attr("step", step)
    .node()!;
  const output = row.append("output");
  input.addEventListener("input", () => {
    output.text(input.value);
    attempt({ [name]: input.valueAsNumber });
  });
  return ({ settings, tried }) => {
    row.classed("tried", tried.includes(name));
    // While it is being moved, replies describe where it was a moment ago.
    if (document.hasFocus() && document.activeElement === input) return;
    input.max = String(Math.max(max, settings[name]));
    input.valueAsNumber = settings[name];
    output.text(settings[name]);
  };
}

function addControl(parent: Box, control: Control, attempt: (change: SettingOverrides) => void): Show {
  const row = parent.append<HTMLElement>("div").attr("class", "setting");
  if ("slider" in control) return addSlider(row, control, attempt);
  return ({ settings, tried }) => {
    row.selectChildren().remove();
    if ("switches" in control) {
      row.classed("switches", true).classed(
        "tried",
        control.switches.some(([name]) => tried.includes(name)),
      );
      return place(
        row,
        ...control.switches.map(([name, label]) =>
          Object.assign(
            checkbox(`try-${name}`, label, settings[name], (on) => attempt({ [name]: on })),
            { title: SETTING_WORDS[name][1] },
          ),
        ),
      );
    }
    const { choice: name, options } = control;
    const [label, meaning] = SETTING_WORDS[name];
    row.attr("title", meaning).classed("tried", tried.includes(name)).append("span").text(label);
    const choices = options.map((value) => ({ value, text: value }));
    place(
      row,
      dropdown(`try-${name}`, label, choices, settings[name] ?? AUTO, (value) =>
        attempt({ [name]: value === AUTO ? null : value }),
      ),
    );
  };
}

/** The user's own rules, each with a switch and what it matches. */
function addRules(parent: Box, attempt: (change: SettingOverrides) => void): Show {
  const list = parent.append<HTMLElement>("div").attr("id", "rules");
  return ({ settings: { rules }, ruleMatches }) => {
    list.selectChildren().remove();
    rules.forEach(({ off, ...rule }, at) => {
      const row = list.append<HTMLElement>("div");
      const toggle = (on: boolean): void => attempt({ rules: rules.with(at, on ? rule : { ...rule, off: true }) });
      place(row, checkbox(`rule-${at}`, `Your rule: ${rule.action} “${rule.name}”`, !off, toggle));
      const { summary, examples } = ruleMatches[at]!;
      row
        .append("p")
        .attr("class", "caption")
        .attr("title", rule.pattern ?? rule.tags!.join(" … "))
        .text([summary, ...examples.map((text) => `“${text}”`)].join(" "));
    });
  };
}

/** The what-if controls. Returns what brings them up to date. */
export function createWhatIf(parent: Box, send: (message: FromPanel) => void): Show {
  const attempt = (change: SettingOverrides): void => send({ type: "try", change });
  const shows = MAIN_CONTROLS.map((control) => addControl(parent, control, attempt));
  shows.push(addRules(parent, attempt));
  const more = parent.append<HTMLElement>("details");
  more.append("summary").attr("id", "more-settings").text("More, and the paper's ablations");
  shows.push(...MORE_CONTROLS.map((control) => addControl(more, control, attempt)));
  const defaults = button(
    "defaults",
    "Try the defaults",
    "Set everything to its default. Nothing is saved until you choose Save.",
    () => attempt(DEFAULTS),
  );
  place(more, defaults);
  return (model) => shows.forEach((show) => show(model));
}

/** Shown on every page while the numbers are not those of the saved settings. */
export function drawWhatIfBanner(
  parent: Box,
  { tried, traces }: PanelModel,
  canSave: boolean,
  send: (message: FromPanel) => void,
): void {
  if (tried.length === 0) return;
  const banner = parent.append<HTMLElement>("div").attr("id", "what-if-banner").attr("class", "caution controls");
  const changed = traces.filter(({ change }) => change).length;
  banner
    .append("span")
    .text(
      `What-if on ${settingLabels(tried)}. It changes ${changed} of this group's ${traces.filter(({ isEdit }) => !isEdit).length} traces.`,
    );
  place(
    banner,
    button("reset", "Reset", "Go back to the saved settings", () => send({ type: "reset" })),
  );
  if (canSave)
    place(
      banner,
      button("save", "Save", "Save to the workspace: its settings, and its file of rules", () =>
        send({ type: "save" }),
      ),
    );
}
