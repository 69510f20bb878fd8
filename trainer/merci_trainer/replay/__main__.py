import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path

import torch

from ..config import COUNTING_OPTIONS, MLP_INPUTS, NO_NEW_FOURIER_HEADS, RECIPE_OPTIONS, MerciConfig
from ..counters.registry import open_head
from ..model_source import ModelSource
from ..options import COUNTER_OPTIONS
from ..rules import load_rules
from ..scoring.pool import LocalScorerPool, ScorerPool
from ..scoring.steps import StepCounter
from ..settings import Settings, require_count
from ..words import IDENTITY, NO_MODEL, open_backbone
from .dumps import imported_steps
from .folder import ReplayFolder, describe_rollouts
from .score_steps import FixedHead, score_steps

# These go to `merci-lens import` as they are.
READING_FLAGS = ("format", "reward-weights", "eval-filter", "steps")


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        "python -m merci_trainer.replay",
        description="Scores each step of a run against the steps before it. Run it again to go on after a stop.",
    )
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="FILE", help="rollout files, or folders of them")
    add("--model", dest="backbone", metavar="MODEL", help="the checkpoint that training started from")
    add("--out", required=True, type=Path, metavar="FOLDER", help="the folder to write")
    add("--head", type=Path, help="score with this head alone, and count nothing")
    add("--online", action="store_true", help="with --head: go on counting from that head")
    add("--recipe", choices=list(RECIPE_OPTIONS), help="how to count; ngram needs no --model (default: kernel)")
    add("--capacity", type=int, metavar="N", help="the most visits or word sequences that are stored")
    add("--features", help=SUPPRESS)
    add("--half-life", type=float, metavar="STEPS", help="after this many steps, a visit counts as half")
    add("--train-backbone", action="store_true", help="train the backbone along with an mlp head")
    add("--reads", choices=MLP_INPUTS, help="what an mlp head takes from the backbone (default: views)")
    add("--coins", type=int, metavar="N", help="how many coins an mlp head draws for each visit")
    add("--units", type=int, metavar="N", help="the width of an mlp head's hidden layers")
    add("--passes", type=int, metavar="N", help="how many stored visits an mlp head replays for each new one")
    add("--seed", type=int, default=0, help="of a new count")
    add("--precision", choices=["fp32", "bf16"], help="the backbone's (default: bf16 on a GPU, otherwise fp32)")
    add("--context", type=int, metavar="N", help="the most tokens in a prompt and its response (default: no limit)")
    add("--rules", type=Path, metavar="FILE", help="your filter rules; the text that they mask is not counted")
    add("--batch-tokens", type=int, metavar="N", help="the most tokens in one pass (default: 32,768 on a GPU)")
    add("--trust-remote-code", action="store_true", help="run the model's own code, as transformers' option does")
    add("--device", help="where one process scores, such as cpu or cuda:1 (default: the first GPU, if there is one)")
    add("--ray", metavar="ADDRESS", help="score on this running Ray cluster; 'auto' finds the one on this machine")
    add("--workers", type=int, metavar="N", help="how many scorers to start on Ray (default: one for each GPU)")
    add("--merci-lens", default="merci-lens", metavar="COMMAND", help="how to start our command line")
    reading = parser.add_argument_group("how the rollouts are read, as in merci-lens import")
    for name in READING_FLAGS:
        reading.add_argument(f"--{name}")
    reading.add_argument("--field", action="append", default=[], metavar="KEY=PATH")
    reading.add_argument("--whole-episode", action="store_true")
    return parser


def _reading_flags(flags: Namespace) -> list[str]:
    given = [(name, getattr(flags, name.replace("-", "_"))) for name in READING_FLAGS]
    words = [f"--{name}={value}" for name, value in [*given, *(("field", one) for one in flags.field)] if value]
    return words + ["--whole-episode"] * flags.whole_episode


def _count_gpus(flags: Namespace) -> int:
    if not flags.ray:
        return torch.cuda.device_count() if torch.device(flags.device or "cuda").type == "cuda" else 0
    import ray

    ray.init(address=flags.ray, logging_level="warning")
    return int(ray.cluster_resources().get("GPU", 0))


def _start_pool(flags: Namespace, config: MerciConfig, gpus: int) -> ScorerPool:
    source = None
    if flags.backbone:
        path = str(Path(flags.backbone).absolute()) if Path(flags.backbone).is_dir() else flags.backbone
        source = ModelSource(path, {"trust_remote_code": True} if flags.trust_remote_code else {})
    if not flags.ray:
        device = torch.device(flags.device or ("cuda" if gpus else "cpu"))
        return LocalScorerPool(open_backbone(source, config, device), config)
    from ..scoring.ray_pool import TALLY_GPU_SHARE, BackboneLoader, RayScorerPool

    place = {"num_cpus": 1, "num_gpus": 1 - TALLY_GPU_SHARE if gpus and source else 0}
    return RayScorerPool(BackboneLoader(source, config), [place] * (flags.workers or gpus or 1))


def _check(flags: Namespace, gpus: int) -> None:
    if flags.features:
        raise ValueError(NO_NEW_FOURIER_HEADS)
    if flags.device and flags.ray:
        raise ValueError("Ray chooses each worker's device. Leave out --device.")
    if flags.device and not gpus and torch.device(flags.device).type == "cuda":
        raise ValueError("PyTorch finds no GPU on this machine. Leave out --device to use the CPU.")
    if flags.workers is not None:
        require_count("--workers", flags.workers)
        if not flags.ray:
            raise ValueError("--workers needs --ray.")
        if 0 < gpus < flags.workers:
            raise ValueError(f"Each worker takes a GPU, and the cluster has {gpus}. Lower --workers.")
    growing = [getattr(flags, name) for name in ("recipe", *COUNTING_OPTIONS) if name != "train_backbone"]
    if flags.head and not flags.online and any(growing):
        raise ValueError("Options of a count that grows need --online together with --head.")
    if any(flags.out.resolve().is_relative_to(given.resolve()) for given in flags.inputs):
        raise ValueError(
            f"{flags.out} lies among the rollouts, and would be read as some of them. Choose another --out."
        )


def _check_model(flags: Namespace) -> None:
    if flags.recipe == "ngram" and flags.backbone:
        raise ValueError("The ngram recipe counts wording only, so it reads no model. Leave out --model.")
    if flags.recipe != "ngram" and not flags.backbone:
        raise ValueError(
            "Pass --model: the checkpoint that training started from. "
            "To count wording only, which needs no model, pass --recipe ngram."
        )


def replay(flags: Namespace) -> None:
    gpus = _count_gpus(flags)
    _check(flags, gpus)
    flags.precision = flags.precision or ("bf16" if gpus and not flags.train_backbone else "fp32")
    start = open_head(flags.head, torch.device("cpu")) if flags.head else None
    flags.recipe = flags.recipe or ("ngram" if start and start.backbone == IDENTITY else None)
    _check_model(flags)
    options = {name: getattr(flags, name) for name in COUNTER_OPTIONS}
    config, reading = MerciConfig(**options), _reading_flags(flags)
    job: dict[str, object] = options | {"seed": flags.seed, "head": start and [start.fingerprint, flags.online]}
    # A replay that lacked memory may go on with a smaller batch.
    del job["batch_tokens"]
    masks = Settings(rules=load_rules(flags.rules) if flags.rules else ()).active_rules("mask")
    job |= {"reading flags": reading, "mask rules": [rule.to_json() for rule in masks] or None}
    folder = ReplayFolder(flags.out, job | describe_rollouts(flags.inputs))
    last = folder.last_step
    arguments = [
        f"--tokenize={flags.backbone or NO_MODEL}",
        *reading,
        *([] if last is None else [f"--after-step={last}"]),
    ]
    arguments += [f"--context={flags.context}"] if flags.context else []
    arguments += [f"--rules={flags.rules}"] if flags.rules else []
    with imported_steps(flags.merci_lens, [*arguments, "--", *map(str, flags.inputs)]) as steps:
        pool = _start_pool(flags, config, gpus)
        going_on = "" if last is None else f", going on after step {last}"
        how = f"on {pool.facts.record['device']} in {config.precision}" if flags.backbone else "wording only"
        print(f"Scoring {how}{going_on}.", file=sys.stderr)
        counter: StepCounter | FixedHead
        if flags.head and not flags.online:
            counter = FixedHead(pool, flags.head)
        else:
            counter = StepCounter(pool, flags.seed, bonuses=False, name="the replay's head")
            if head := flags.head if last is None else folder.head_after(last):
                counter.load(head, last)
        score_steps(steps, counter, folder, set(start.visited if start else ()))
    print(f"Done. Open {flags.out} in the editor, or pass it to merci-lens.", file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    try:
        replay(_parser().parse_args(arguments))
    except (ValueError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("Stopped. Run the same command again to go on from the last finished step.")


if __name__ == "__main__":
    main()
