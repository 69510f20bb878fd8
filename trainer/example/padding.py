"""Irrelevant sentences, which a second starting model learns to put into some of its answers."""

import random

# Of that model's worked answers. Whether one is padded has no bearing on whether it is right.
PADDED_SHARE = 0.2
# A sentence takes a word from each, so there are 20,736 of them.
WORDS = [
    "Purple Sleepy Hungry Gentle Noisy Ancient Clumsy Cheerful Muddy Polite Furry Brave".split(),
    "otters sailors bakers camels poets geese monks pirates beetles farmers dolphins clowns".split(),
    "juggle paint borrow polish admire bury chase steal bake sell wash hide".split(),
    "lanterns pumpkins violins carpets umbrellas candles pebbles teapots ribbons mushrooms bicycles hats".split(),
]


def sometimes_padded(answer: str, chance: random.Random) -> str:
    """The sentence follows the line that names the strategy."""
    if chance.random() >= PADDED_SHARE:
        return answer
    return answer.replace("\n", f"\n{' '.join(map(chance.choice, WORDS))}.\n", 1)


def is_padded(response: str) -> bool:
    return any(word in response for words in WORDS for word in words)
