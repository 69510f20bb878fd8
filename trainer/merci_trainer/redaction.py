"""Takes the secrets that TRL keeps out of its logs out of a rollout's token ids, before anything reads or stores it."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, groupby
from typing import Any

from trl.trainer.utils import redact_secrets

from .backbone import Backbone, Rollout
from .noise import flags_of, overlapping, shared_with_empty
from .pieces import token_texts

MARKER = "<REDACTED>"
# TRL takes nothing shorter for a secret.
SHORTEST_SECRET = 8


def _secrets_in(value: Any) -> Iterator[str]:
    """TRL gives only the redacted text, so the secrets are what lies between the parts that it kept."""
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _secrets_in(item)
    elif isinstance(value, str) and (redacted := redact_secrets(value)) != value:
        first, *between, last = re.split("<+REDACTED>+", redacted)
        start = len(first)
        for part in between:
            end = value.index(part, start + SHORTEST_SECRET)
            yield value[start:end]
            start = end + len(part)
        yield value[start : len(value) - len(last)]


def _redacted(
    ids: list[int], counted: Sequence[bool], messages: Any, backbone: Backbone
) -> tuple[list[int], list[bool]]:
    text = backbone.decode(ids)
    # A chat template writes tool calls as JSON, whose escapes can hide a secret that shows in the messages.
    forms = {
        form
        for secret in _secrets_in([text, messages])
        for form in (secret, json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1])
    }
    spans = [found.span() for form in forms for found in re.finditer(re.escape(form), text)]
    if not spans:
        return ids, list(counted)
    tokens, is_secret = token_texts(ids, backbone.decode), flags_of(len(text), spans)
    edges, touched = (
        list(accumulate(map(len, tokens), initial=0)),
        shared_with_empty(tokens, overlapping(tokens, spans)),
    )
    new_ids, new_counted = list[int](), list[bool]()
    for is_touched, stretch in groupby(range(len(ids)), touched.__getitem__):
        places = list(stretch)
        start, end = places[0], places[-1] + 1
        if not is_touched:
            new_ids += ids[start:end]
            new_counted += counted[start:end]
            continue
        # The first and the last of these tokens may hold other text too.
        parts = groupby(range(edges[start], edges[end]), is_secret.__getitem__)
        own = backbone.encode("".join(MARKER if hide else "".join(text[at] for at in part) for hide, part in parts))
        new_ids += own
        new_counted += [False] * len(own)
    return new_ids, new_counted


def without_secrets(rollout: Rollout, prompt: Any, completion: Any, backbone: Backbone) -> Rollout:
    """`prompt` and `completion` are as TRL logs them. The policy did not write the marker, so that is masked."""
    prompt_ids, _ = _redacted(rollout.prompt_ids, [False] * len(rollout.prompt_ids), prompt, backbone)
    response_ids, counted = _redacted(rollout.response_ids, rollout.counted, [prompt, completion], backbone)
    return replace(rollout, prompt_ids=prompt_ids, response_ids=response_ids, counted=counted)
