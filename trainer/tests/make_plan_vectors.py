"""A second, plain version of `merci-lens plan`, and the worked groups on which the two must agree. To write them again:

python trainer/tests/make_plan_vectors.py
"""

import json
import math
import random
import re
from collections import Counter
from itertools import combinations
from pathlib import Path
from statistics import fmean, pstdev, stdev

from merci_trainer import Settings, shape_group, trace_bonus

VECTORS = Path(__file__).parents[2] / "test/fixtures/plan-vectors.json"
WORDS = ["so", "we", "add", "two", "and", "get", "x", "then", "+"]
# The prompt, the step and the answers of each group. 7 is right, and None is no answer.
GROUPS = [
    ("a", 2, [7, 7, 3, 3, 3, 5, None, 9]),
    ("a", 1, [7, 3, 3, 3, 4, 4, 5, 6]),
    ("b", 1, [7] * 8),
    ("c", 1, [1, 1, 1, 1, 2, 2, 3, None]),
    ("d", 1, [7, 7, 7, 7, 7, 7, 7, 2]),
    ("e", 1, [7, 7, 7, 7, 1, 1, 2, 3]),
    ("f", 2, [7, 7, 7, 8, 8, 8, 8, 8]),
    ("g", 2, [7, 7, 7, 7, 7, 1, 2, 3]),
    ("h", 2, [7, 1, 2]),
]
K = 4


def worked_groups():
    chance = random.Random(0)

    def trace(prompt, step, answer):
        tokens = [f" {word}" for word in chance.choices(WORDS, k=chance.randint(12, 24))]
        tokens += [] if answer is None else [f" \\boxed{{{answer}}}"]
        counts, log_probs, entropies = ([chance.randint(1, 99) / scale for _ in tokens] for scale in (100, -50, 40))
        line = {"group": prompt, "step": step, "prompt": prompt, "response": "".join(tokens), "tokens": tokens}
        policy = {"log_probs": log_probs, "entropies": entropies}
        return line | {"inverse_counts": counts, "reward": int(answer == 7), "merci": policy}

    return [[trace(prompt, step, answer) for answer in answers] for prompt, step, answers in GROUPS]


def grpo(rewards):
    return [(reward - fmean(rewards)) / (stdev(rewards) + 1e-6) for reward in rewards]


def rewards_of(group):
    return [trace["reward"] for trace in group]


def settings_with(**changes):
    return Settings(min_run=2, gamma_schedule=False, **changes)


def bonuses_of(group, settings):
    return [trace_bonus(trace["tokens"], trace["inverse_counts"], trace["prompt"], settings).value for trace in group]


def shaped(group, bonuses, settings):
    return [one.shaped for one in shape_group(bonuses, grpo(rewards_of(group)), None, settings, rewards_of(group))]


def merci(group, **changes):
    return shaped(group, bonuses_of(group, settings_with(**changes)), settings_with(**changes))


def ngram(group):
    pieces = [re.findall(r"[A-Za-z]+|\S", trace["response"]) for trace in group]
    trigrams = [list(zip(own, own[1:], own[2:], strict=False)) for own in pieces]
    counts = Counter(trigram for own in trigrams for trigram in own)
    return shaped(group, [math.sqrt(fmean(1 / counts[one] for one in own)) for own in trigrams], settings_with())


def shuffled(group):
    """Each trace's mean over the bonuses that a shuffle could give it."""
    bonuses = bonuses_of(group, settings_with())
    explorations = [max(0, (bonus - fmean(bonuses)) / pstdev(bonuses)) for bonus in bonuses]
    return [a + fmean(min(0.4 * one, 0.5 * abs(a)) for one in explorations) for a in grpo(rewards_of(group))]


def answer_of(trace):
    return next(iter(re.findall(r"boxed\{(\d+)", trace["response"])), None)


def answer_rarity(group, run):
    so_far = [t for other in run for t in other if t["prompt"] == group[0]["prompt"] and t["step"] <= group[0]["step"]]
    counts = Counter(map(answer_of, so_far))
    b = [0 if answer_of(trace) is None else min(1, counts[answer_of(trace)] ** -0.5) for trace in group]
    weight = 0 if all(rewards_of(group)) else 0.4
    return [a + weight * (b[at] - fmean(b[:at] + b[at + 1 :])) for at, a in enumerate(grpo(rewards_of(group)))]


def pass_at_k(group):
    """From the definition: each set of k traces earns its best reward, and a trace gets the mean of its sets."""
    if len(group) < K:
        return None
    best = {members: max(group[at]["reward"] for at in members) for members in combinations(range(len(group)), K)}
    centre, sigma = fmean(best.values()), pstdev(best.values())
    own = [fmean(reward for members, reward in best.items() if at in members) for at in range(len(group))]
    return [(reward - centre) / sigma if sigma else 0 for reward in own]


def maxrl(group):
    rewards = rewards_of(group)
    return [(reward - fmean(rewards)) / (fmean(rewards) + 1e-6) for reward in rewards]


def unlikeliness(group):
    if len(set(rewards_of(group))) == 1:
        return grpo(rewards_of(group))
    ranked = sorted(group, key=lambda trace: fmean(trace["merci"]["log_probs"]))
    return grpo([trace["reward"] * (1 - 0.25 * ranked.index(trace) / len(group)) for trace in group])


def entropy(group):
    pairs = zip(grpo(rewards_of(group)), group, strict=True)
    return [fmean(a + min(0.4 * h, abs(a) / 2) for h in trace["merci"]["entropies"]) for a, trace in pairs]


def centred(values):
    return [value - fmean(values) for value in values]


def cosine(pairs):
    return sum(x * y for x, y in pairs) / math.sqrt(sum(x * x for x, _ in pairs) * sum(y * y for _, y in pairs))


def figures_of(method, run):
    gains, sizes, to_wrong, with_length, with_merci, affected = [], [], [], [], [], []
    for group in run:
        if (after := method(group)) is None:
            continue
        before = grpo(rewards_of(group))
        own, of_merci = ([new - old for new, old in zip(one, before, strict=True)] for one in (after, merci(group)))
        lengths = [len(trace["response"]) for trace in group]
        affected.append(any(abs(gain) >= 1e-3 for gain in own))
        gains += own
        sizes += map(abs, before)
        to_wrong += [max(0, gain) for gain, reward in zip(own, rewards_of(group), strict=True) if not reward]
        with_merci += zip(centred(own), centred(of_merci), strict=True)
        if affected[-1]:
            with_length += zip(centred(own), [one / pstdev(lengths) for one in centred(lengths)], strict=True)
    added = sum(max(0, gain) for gain in gains)
    return {
        "groups": len(affected),
        "groups_affected": sum(affected),
        "added": added / sum(sizes),
        "removed": (added - sum(gains)) / sum(sizes),
        "wrong_share": sum(to_wrong) / added,
        "length_correlation": cosine(with_length),
        "merci_agreement": cosine(with_merci),
    }


def vectors():
    run = worked_groups()
    methods = {
        "merci": merci,
        "merci-gamma-0.8": lambda group: merci(group, gamma=0.8),
        "merci-alpha-0.25": lambda group: merci(group, alpha=0.25),
        "merci-top-0.5": lambda group: merci(group, top=0.5),
        "merci-for-right": lambda group: merci(group, bonus_for="right"),
        "ngram": ngram,
        "answer-rarity": lambda group: answer_rarity(group, run),
        "pass-at-k": pass_at_k,
        "maxrl": maxrl,
        "unlikeliness": unlikeliness,
        "entropy": entropy,
    }
    expected = {name: figures_of(method, run) for name, method in methods.items()}
    # The other figures of a shuffle do not follow from each trace's mean.
    expected["shuffled"] = {key: figures_of(shuffled, run)[key] for key in ("groups", "added", "wrong_share")}
    return {"traces": [trace for group in run for trace in group], "expected": expected}


if __name__ == "__main__":
    VECTORS.write_text(json.dumps(vectors(), separators=(",", ":")) + "\n")
