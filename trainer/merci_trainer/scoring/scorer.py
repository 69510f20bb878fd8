"""One worker's part of a step. It keeps nothing between jobs, so a job whose worker was lost can just run again."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import torch

from ..backbone import Backbone, Rollout, States, Unscorable
from ..bonus import trace_bonus
from ..config import MerciConfig
from ..counters.interface import NO_TOKENS, Entry, InverseCounts, NewHeadInputs, StepShare, StoredHead, TraceStates
from ..counters.registry import read_head, recipe_for, recipe_of
from ..noise import matched_by
from ..pieces import token_texts
from ..rules import Rule
from ..runs import OUT_OF_MEMORY

# A new head is set up on about this many tokens, from the starts of traces spread over the batch.
SAMPLE_TOKENS, SAMPLE_TRACE_TOKENS = 64_000, 4096
# A job is tried this often, each time with half the batch, before its traces go unscored.
MEMORY_TRIES = 4
# As a run has them: significant digits, and places after the point.
U_DIGITS, HALF_DECIMALS = 7, 3


@dataclass(frozen=True)
class Job:
    entries: Sequence[Entry]
    share: StepShare
    measures: bool = True
    counts: bool = True
    bonuses: bool = True
    # For a head that has counted these very traces.
    leaves_out: bool = False


@dataclass(frozen=True)
class Score:
    prompt: str
    tokens: Sequence[str]
    # None for a masked token, and None as a whole where the trace was not scored.
    inverse_counts: list[float | None] | None = None
    first_half: list[float | None] | None = None
    bonus: float | None = None
    unscored: str | None = None
    # The mask rules, if they took any of its tokens out of the count.
    masked_by: Sequence[Rule] = ()
    # Where the backbone reads other tokens than the policy's: the rollout in those, before the rules masked any.
    reread: Rollout | None = None


def _at_their_tokens(values: torch.Tensor, counted: Sequence[bool], decimals: torch.Tensor | int) -> list[float | None]:
    """Rounded as they will be written, so that a reader of the run decides just as training did."""
    scales = 10 ** torch.as_tensor(decimals, dtype=torch.float64)
    rounded: list[float | None] = ((values.double() * scales).round() / scales).tolist()
    each = iter(rounded)
    return rounded if all(counted) else [next(each) if flag else None for flag in counted]


def _start_of(rollout: Rollout) -> Rollout:
    cut = slice(SAMPLE_TRACE_TOKENS)
    return replace(rollout, response_ids=rollout.response_ids[cut], counted=rollout.counted[cut])


def sample_of(rollouts: Sequence[Rollout]) -> list[Rollout]:
    starts = [start for start in map(_start_of, rollouts) if any(start.counted)]
    return starts[:: max(1, sum(sum(start.counted) for start in starts) // SAMPLE_TOKENS)]


class Scorer:
    def __init__(self, backbone: Backbone, config: MerciConfig) -> None:
        self.backbone, self.config = backbone, config
        self._head: StoredHead | None = None

    def head_of(self, file: bytes) -> StoredHead:
        if self._head is None or self._head.file != file:
            self._head = read_head(file, self.backbone.device)
            self._head.prepare(self.backbone)
        return self._head

    def set_up(self, sample: Sequence[Rollout], visits: int, seed: int) -> bytes:
        """The file of a head that has counted nothing yet, and is about to count `visits`."""
        entries = [self._masked(self._as_read(Entry(rollout))[1]) for rollout in sample]
        # About as much of the whole is masked as of the sample.
        visits = (
            visits * sum(sum(one.rollout.counted) for one in entries) // max(1, sum(sum(one.counted) for one in sample))
        )
        sample = [entry.rollout for entry in entries if any(entry.rollout.counted)]
        read = sorted(self.backbone.read(sample), key=lambda found: found[0])
        states = [one for _, one in read if isinstance(one, States)]
        if not states:
            raise ValueError(f"None of the first rollouts can be scored: {read[0][1]}." if read else NO_TOKENS)
        return recipe_for(self.config).set_up(NewHeadInputs(states, self.backbone.identity, self.config, seed, visits))

    @torch.no_grad()
    def run(self, file: bytes, job: Job) -> tuple[list[Score], Any]:
        """Each entry's score from the head in `file`, and the parcel of their visits. Lack of memory is no error."""
        # The backbone sees to its own passes. This is for its weights, the head, and what the head works out.
        for _ in range(MEMORY_TRIES):
            with suppress(torch.OutOfMemoryError):
                return self._run(file, job)
            torch.cuda.empty_cache()
            self.backbone.batch_tokens //= 2
        prompts = [self.backbone.decode(entry.rollout.prompt_ids) for entry in job.entries]
        return [
            Score(p, self._tokens(e), unscored=OUT_OF_MEMORY) for p, e in zip(prompts, job.entries, strict=True)
        ], None

    def _run(self, file: bytes, job: Job) -> tuple[list[Score], Any]:
        head, scores = self.head_of(file), dict[int, Score]()
        read = [self._as_read(entry) for entry in job.entries]
        entries = [self._masked(entry) for _, entry in read]

        def visits() -> Iterator[TraceStates]:
            for index, states in self.backbone.read([entry.rollout for entry in entries]):
                entry, (prompt, unmasked) = entries[index], read[index]
                masked_by = self.config.settings.active_rules("mask") if entry.rollout != unmasked.rollout else []
                reread = None if unmasked.rollout is job.entries[index].rollout else unmasked.rollout
                score = Score(prompt, self._tokens(entry), masked_by=masked_by, reread=reread)
                if isinstance(states, Unscorable):
                    scores[index] = replace(score, unscored=str(states))
                    continue
                if job.measures:
                    measured = head.measure(states, entry.fingerprint if job.leaves_out else None)
                    score = self.with_counts(score, measured, entry.rollout.counted, job.bonuses)
                scores[index] = score
                yield TraceStates(entry, states, score.tokens)

        parcel = recipe_of(file).pack(head, visits(), job.share) if job.counts else sum(1 for _ in visits())
        return [scores[index] for index in range(len(job.entries))], parcel if job.counts else None

    def rest(self) -> None:
        """Frees the GPU for the policy until the next job."""
        if self.backbone.device.type != "cpu":
            self._head = None
        self.backbone.rest()

    def _as_read(self, entry: Entry) -> tuple[str, Entry]:
        prompt, rollout, tokens = self.backbone.as_read(entry.rollout, entry.tokens)
        return prompt, replace(entry, rollout=rollout, tokens=tokens)

    def _tokens(self, entry: Entry) -> Sequence[str]:
        return token_texts(entry.rollout.response_ids, self.backbone.decode) if entry.tokens is None else entry.tokens

    def _masked(self, entry: Entry) -> Entry:
        """Text that one of the user's rules masks is context only, as tool output is."""
        if not self.config.settings.active_rules("mask"):
            return entry
        tokens = self._tokens(entry)
        masked = matched_by("mask", tokens, self.config.settings)
        counted = [own and not is_masked for own, is_masked in zip(entry.rollout.counted, masked, strict=True)]
        return replace(entry, rollout=replace(entry.rollout, counted=counted), tokens=tokens)

    def with_counts(self, score: Score, measured: InverseCounts, counted: Sequence[bool], with_bonus: bool) -> Score:
        u, first_half = measured.u.cpu(), measured.first_half
        counts = _at_their_tokens(u, counted, U_DIGITS - 1 - u.double().log10().floor().clamp(min=-99))
        halves = None if first_half is None else _at_their_tokens(first_half.cpu(), counted, HALF_DECIMALS)
        bonus = trace_bonus(score.tokens, counts, score.prompt, self.config.settings).value if with_bonus else None
        return replace(score, inverse_counts=counts, first_half=halves, bonus=bonus)
