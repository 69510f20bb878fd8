"""Reads text with no model, exactly as src/model/words.ts does: a token is a word, a number or a sign."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate

import torch

from .backbone import Backbone, Rollout, States, Unscorable, configured_stop_ids, open_tokenizer
from .config import MerciConfig
from .fingerprints import fingerprint
from .model_source import ModelSource
from .pieces import token_texts

NO_MODEL = "no model (wording only)"
IDENTITY = {"name": NO_MODEL, "fingerprint": fingerprint("words 1")}
TOKEN = re.compile(r" ?(?:\\?[A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u1fff]{1,24}|[0-9]{1,24}|[^ \t\r\n])|[ \t\r\n]{1,24}")


@lru_cache(maxsize=65_536)
def _id_of(piece: str) -> int:
    """FNV-1a, over UTF-16 units."""
    data, value = piece.encode("utf-16-le", "surrogatepass"), 0x811C9DC5
    for low, high in zip(data[::2], data[1::2], strict=True):
        value = (value ^ (low | high << 8)) * 0x01000193 & 0xFFFFFFFF
    return value


def split_words(text: str) -> tuple[list[int], list[str]]:
    """The ids and the texts of the tokens."""
    pieces: list[str] = TOKEN.findall(text)
    return list(map(_id_of, pieces)), pieces


def counted_words(words: Sequence[str], tokens: Sequence[str], counted: Sequence[bool]) -> list[bool]:
    """The mask of `tokens`, for the same text cut into `words`. A word is masked if any of its characters is."""
    masked = [not flag for token, flag in zip(tokens, counted, strict=True) for _ in token]
    ends = accumulate(map(len, words))
    return [not any(masked[end - len(word) : end]) for word, end in zip(words, ends, strict=True)]


class WordReader(Backbone):
    """What the ngram recipe has in the place of a model. A token's state is its id.

    In training, `source` is the policy. Only its tokenizer is loaded, to turn the rollouts' ids back into text. A
    replay has no source, and its rollouts are cut into words already.
    """

    def __init__(self, source: ModelSource | None = None, stop_ids: Iterable[int] = ()) -> None:
        self.device, self.precision, self.batch_tokens = torch.device("cpu"), "fp64", 0
        self.identity, self.tokenizer_fingerprint = IDENTITY, IDENTITY["fingerprint"]
        self.stop_ids = set(stop_ids)
        self._has_tokenizer = source is not None
        if source:
            files = source.locate()
            self.tokenizer = open_tokenizer(files.tokenizer)
            self.stop_ids |= configured_stop_ids(files.folder)

    def rest(self) -> None:
        """It holds no GPU."""

    def as_read(self, rollout: Rollout, tokens: Sequence[str] | None) -> tuple[str, Rollout, Sequence[str] | None]:
        if not self._has_tokenizer:
            return "", rollout, tokens
        prompt = self.decode(rollout.prompt_ids)
        ids, words = split_words(self.decode(rollout.response_ids))
        counted = [True] * len(words)
        if not all(rollout.counted):
            counted = counted_words(words, token_texts(rollout.response_ids, self.decode), rollout.counted)
        return prompt, Rollout(split_words(prompt)[0], ids, counted, rollout.has_stop_token), words

    def read(self, rollouts: Sequence[Rollout]) -> Iterator[tuple[int, States | Unscorable]]:
        for index, rollout in enumerate(rollouts):
            own = [one for one, flag in zip(rollout.response_ids, rollout.counted, strict=True) if flag]
            ids = torch.tensor(own, dtype=torch.int64)[:, None]
            yield index, States(ids, ids)


def open_backbone(
    source: ModelSource | None, config: MerciConfig, device: torch.device, stop_ids: Iterable[int] = ()
) -> Backbone:
    if source is None or config.recipe == "ngram":
        return WordReader(source, stop_ids)
    return Backbone(source, device=device, stop_ids=stop_ids, **config.backbone_options)
