import { BONUS_TARGETS, type Settings } from "../../method/settings";

const GRID = { gamma: [0.2, 0.4, 0.8], alpha: [0.25, 0.5, 1], top: [0.1, 0.3, 0.5], bonusFor: BONUS_TARGETS };
type Varied = keyof typeof GRID;

/** MERCI with one setting changed. */
export type Variant = { [Name in Varied]: { name: string; setting: Name; value: Settings[Name] } }[Varied];

/** The grid is fixed, so that a row which was left for a what-if can be chosen again. */
export function variantsOf(settings: Settings): Variant[] {
  return (Object.keys(GRID) as Varied[]).flatMap((setting) =>
    [...GRID[setting]]
      .filter((value) => value !== settings[setting])
      .map(
        (value) => ({ name: `merci-${setting === "bonusFor" ? "for" : setting}-${value}`, setting, value }) as Variant,
      ),
  );
}

export const settingsWith = (settings: Settings, { setting, value }: Variant): Settings => ({
  ...settings,
  [setting]: value,
});
