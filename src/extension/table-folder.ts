import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { UserError } from "../common/errors";
import { isFolder } from "../common/files";
import { foreignTableIn, tablePaths } from "../features/export/parquet-tables";
import { distinct } from "../method/statistics";
import { asLabelText } from "../common/escape";
import { browseFolder, pick, pickSavePath, saveFolder, type Option } from "./pickers";

function freeName(name: string, copy = 1): string {
  const numbered = copy > 1 ? `${name}-${copy}` : name;
  return existsSync(join(saveFolder(), numbered)) ? freeName(name, copy + 1) : numbered;
}

/** The editor's save dialog cannot choose a folder that exists, so those of earlier exports are offered first. */
export async function pickTableFolder(usualName: string, last: string | undefined): Promise<string> {
  const inNewFolder = (): Promise<string> => pickSavePath(freeName(usualName));
  const earlier = distinct([last, join(saveFolder(), usualName)]).filter(isFolder);
  const offer = (folder: string): Option<string> => ({
    label: asLabelText(`${tablePaths(folder).some(existsSync) ? "Replace the tables" : "Save"} in ${basename(folder)}`),
    description: asLabelText(dirname(folder)),
    choose: () => folder,
  });
  const folder = await (earlier.length === 0
    ? inNewFolder()
    : pick("Export tables as Parquet", "Where should the three tables go?", [
        ...earlier.map(offer),
        { label: "Save in a new folder…", choose: inNewFolder },
        { label: "Save in another folder that exists…", choose: () => browseFolder("A folder for the three tables") },
      ]));
  if (existsSync(folder) && !isFolder(folder))
    throw new UserError(`${folder} is a file. Export again, and name a folder for the three tables.`);
  const foreign = await foreignTableIn(folder);
  if (foreign)
    throw new UserError(`${foreign} was not written by Merci Lens, so nothing was replaced. Export to another folder.`);
  return folder;
}
