/** Jobs and imports name the command line's flags as their remedies. This says the same in the editor's terms. */

const READING = "“Change How It Is Read”";

const ADVICE: [flags: RegExp, inEditor: string][] = [
  [/(?: Use these flags in place of yours\.)?\nTry: /g, " Pass "],
  [/pass --format text/g, `name the format text in ${READING}`],
  [/Pass --format (\S+) for the first, /g, `In ${READING}, name the format $1 for the first, `],
  [/([Pp])ass (?=--field)/g, `$1ick in ${READING} `],
  [/--field '?(\w+)=PATH'?/g, "the field for the $1"],
  [/--field (?:'(\S+?)=([^']*)'|(\S+?)=(\S*[^\s.,]))/g, "$2$4 as the $1$3"],
  [/Mend --(reward-weights|eval-filter)/g, `Mend that in ${READING}`],
  [/pass --whole-episode/g, `choose that in ${READING}`],
  [/pass --eval-filter/g, `use ${READING} to take the filter`],
  [/pass --reward-weights NAME=1/g, `weigh it in ${READING}, like NAME=1`],
  [/Pass the trainer's weights, like --reward-weights/g, `Give the trainer's weights in ${READING}, like`],
  [/so --reward-weights does nothing/g, "so the reward weights do nothing"],
  [/Run merci-lens install-cuda/g, "Run “Merci Lens: Install CUDA Support”"],
  [/with --cuda-libraries/g, "in merciLens.cudaLibraries"],
  [/Correct --cuda-libraries/g, "Correct merciLens.cudaLibraries"],
  [/(Correct|so) --gpu/g, "$1 merciLens.gpu"],
  [/ ?To go on without the GPU, pass --device cpu\./g, ""],
  [/name the server with --server/g, "name the server in merciLens.server.sampling"],
  [/see merci-lens doctor/g, "see “Merci Lens: Check Devices”"],
  [/Name yours with --model/g, "Yours is checked when a job first loads it"],
  [/pass --context (\S+)/g, "set merciLens.context to $1"],
  [/Lower --context/g, "Lower merciLens.context, or set it to 0"],
  [/use --device auto/g, "set merciLens.device to auto"],
  [/give its file to install-cuda --from/g, "give its file to the command line's install-cuda, as the manual says"],
  [/Leave out --policy, or use/g, "Use"],
  [/Pass --model\./g, "Run “Merci Lens: Choose Checkpoint”."],
  [/, or pass --force( to replace it)?/g, ""],
  [/--online walks/g, "A replay walks"],
  [/--databases or /g, ""],
  [/pass --databases/g, "set merciLens.sql.databases"],
  [/ran past --sql-timeout/g, "ran past the time limit"],
  [/Raise --sql-timeout/g, "Make that query faster, or remove that prompt"],
  [/with --served-model/g, "in merciLens.server.statesModel, or when you are asked for it"],
  [/the --timeout of/g, "the time limit of"],
  [/(Put (?:a key|the right one)) in MERCI_LENS_API_KEY/g, "$1 in with “Merci Lens: Set Server Key”"],
];

export function inEditorTerms(message: string): string {
  return ADVICE.reduce((text, [flags, inEditor]) => text.replace(flags, inEditor), message);
}
