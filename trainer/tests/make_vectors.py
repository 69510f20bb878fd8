"""Writes the test vectors that hold this package and src/method to each other.

python trainer/tests/make_vectors.py

The expected values are Python's. test/unit/vectors.test.ts checks them against code that shares nothing with it.
"""

import json
import random
import re
from dataclasses import asdict
from pathlib import Path

from merci_trainer import Rule, Settings, gamma_at, shape_group, trace_bonus

VECTORS = Path(__file__).resolve().parents[2] / "test" / "fixtures" / "method-vectors.jsonl"

# Every token reaches the noise filter.
ALL = {"top": 1, "minRun": 1}
FENCES = [
    "a\n```python\nx = 1\n```\nb\n```output\n1\n```\nso",
    "Run: ```c++\nx```\nb",
    "a\r\n  ``` js \r\n  x\r\n  ```  \r\nb",
    "never ```\nclosed\ny",
    "````\n```\nx\n`````\nb",
    "```\nx\n``` y\nz",
    " ~~~sh\n```\n~~~\nb",
    "about ~~~\nx",
    "~~~ two words ```\nx",
    "Use ``` to open a block\nor ``` fences.\nx",
    "`x` and ```y = 1```\nmore",
    "🎉 ```𝔛\nx\n```\nb",
    # White space to one language and not to the other.
    "```\nx\n```\ufeff\nb",
    "```\nx\n```\x85\nb",
    "```a\x1cb\nx",
    "```\u2028py\rx\nb",
]
TOOLS = [
    "a\n<code>\nx\n</code>\n<interpreter>1</interpreter>\nb",
    "<python>x</python>\n<result>1</result>\nb <result>2</result>",
    "<tool_call>\n{}\n</tool_call>\nuser\n<tool_response>\n```\n</tool_response>\nassistant\nb",
    "a<|im_end|>\n<|im_start|>user\nq<|im_end|>\n<|im_start|>assistant\nb\n<user>\nq\n</user>\nc",
    "the table\nuser\nis b\nuser\n<tool_response>\ncut",
    "Use <code> tags, or `<sql>`, between <information> and </information>.\n<code> is one.\nb",
    "Try ```sql SELECT 1``` and ```x = 2```, not ```py and ``` or ``` to open and ``` to close.\nb",
    "<code>```sql\nx\n```</code>\nb\n```\ny```</answer> c\n```\nz\n``` So d.\ne",
    "```\nx\n<information>i</information>\nb\n<tool_call>\ncut",
]
RULES = [
    {"name": "tries", "action": "drop", "pattern": r"(?m)^Try \d+.*"},
    {"name": "search", "action": "mask", "tags": ["<q>", "</q>"]},
    {"name": "plan", "action": "spare", "pattern": r"(?i)plan \S+"},
    {"name": "unused", "action": "drop", "pattern": "b", "off": True},
]
RULED = ["🎉 Try 1\nTry 22: é\nb", "a <q> b <q>🎉</q> c <q> d", "```\nx\nPlan 𝔛y z\n```\nTry 3 plan b"]
MARKS = ["<code>", "</code>", "<result>", "</result>", "<information>", "</information>", "\nuser\n", "\nassistant\n"]
MARKS += ["<tool_response>", "```", "```", "\n", "\n", " ", "a ", "sql ", " and ", "x=1", "`", ".", "<q>", "</q>"]
SQL = ["q\n```SQL\nSELECT 1\n```\nb", "```sqlite\nx\n```\n```\ny\n```\n```py\nz\n```"]
ENGLISH = "a long enough English sentence "
RARE = "\ufffd \ue000 \u0378 \a \x1f \ud83d ✅ 中 ж ש"
ORDINARY = "π ≤ ℝ 𝑥 é e\u0301 © ✓ ー µ 1 # \t\r\n\x85"
SCRAPS = [*"ab ж中かπ🎉\n\n\n`~.\r\t\ufffd", "", "", "```", "```", "~~~", "sql", " the", "\n```\n", "````"]
QUESTION = "A farmer has 12 hens, and each hen lays 30 eggs. How many eggs are there?"
STRAYING = [
    "The hens lay 12 * 30 = 360 eggs. Owls hunt rabbits at dusk. So there are 360.",
    "Bees visit flowers for nectar.\nBees carry nectar to hives.\nWait, let me try another approach.",
    "Cartons stack on crates in sheds. The eggs fill cartons and crates.",
    "Apply the pigeonhole principle to the residues. Bananas are yellow.",
    "4821 9374 1029 77.\n4822 + 9375 + 1030 = 15227\n**Owls hunt rabbits.** <think>Toads eat beetles</think>",
    "Try 41, 43, 47, 53, 59, 61, 67, 02.\nTry 71 73 79 83 89 97 101.\nTry 9 8 70 60 50 400 300 200 100.",
    "我们去公园散步。The hens lay. แมวชอบนอน\n주말에 등산을 갔습니다. मेरी माँ चाय बनाती है। İKİ ΟΔΟΣ 𝔛𝔛𝔛𝔛𝔛𝔛𝔛s 🎉!",
    "Owls hunt rabbits.\n```sql\nSELECT owl, rabbit FROM hunts\n```\nToads eat beetles<information>Moss grows.",
]
PROSE = [
    *" \n.!?。$*'中文か",
    ". ",
    ". ",
    "\\(",
    "\\frac",
    " - ",
    "=",
    "<b>",
    "\r",
    "\x85",
    "\u2028",
    "",
    " 12",
    " 77",
    " 5",
]
PROSE += " owl| owls| hunting| Toad| beetles| moss| early| hens| the| theorem| ÉTÉ| жук| ferns| slowly".split("|") * 2


def trace(tokens, counts=None, advantage=1.0, reward=1.0, prompt=""):
    if isinstance(tokens, str):
        tokens = re.findall(r"``|[a-zA-Z]+ ?|.", tokens, re.DOTALL)
    counts = [0.5] * len(tokens) if counts is None else counts
    return {"prompt": prompt, "tokens": tokens, "inverse_counts": counts, "reward": reward, "advantage": advantage}


def of_counts(*counts, **fields):
    return trace([f" {place}" for place in range(len(counts))], list(counts), **fields)


def of_bonus(bonus, advantage, reward=1.0):
    """Under ALL, one token with u = B² earns B."""
    return trace(["x"], [bonus**2], advantage, reward)


def written_cases():
    worked = of_counts(0.1, 0.9, 0.8, 0.7, 0.1, 0.1, 0.95, 0.1, 0.1, 0.1)
    a = 0.866024
    group = [of_bonus(0.5, a), of_bonus(0.1, a), of_bonus(0.35, -a, 0), of_bonus(0.2, -a, 0)]
    unscored = trace([]) | {"tokens": None, "inverse_counts": None}
    loop = [*"abcdefghijkl", "#"]
    noisy = trace([*"```\n🎉\n```\n", *["🎉"] * 16, " end"])

    yield "the worked trace", {"top": 0.4}, None, [worked]
    yield "the worked group", ALL, None, group
    yield "ties", {}, None, [of_counts(*[1] * 10), of_counts(0, 0, 1, 1, 0, 1, 1, 1, 0, 0), of_counts(*[0] * 10)]
    yield "7% of 100 is 7", {"top": 0.07}, None, [of_counts(*[2] * 100)]
    yield "nothing is kept", {"top": 0}, None, [worked, trace([])]
    yield "masks", {"top": 0.7}, None, [of_counts(1, 1, None, 1, 1, 1, 0, 0, None), of_counts(None, None)]
    yield "masked text is still noise", ALL, None, [trace(["```\n", "x", "\n```\n", "y"], [None, 1, None, 1])]
    yield "fences", ALL, None, [trace(text) for text in FENCES + SQL]
    yield "the sql preset spares its answer", ALL | {"preset": "sql"}, None, [trace(text) for text in SQL]
    yield "the sql preset keeps a fifth", {"preset": "sql"}, None, [of_counts(*range(20))]
    yield "answer tags", ALL | {"answerTags": ["PY", ""]}, None, [trace(text) for text in SQL]
    yield "tags and tools", ALL, None, [trace(text) for text in TOOLS]
    yield "tags under the sql preset", ALL | {"preset": "sql", "toolFilter": False}, None, [trace(t) for t in TOOLS]
    yield "the user's rules", {"top": 0.9, "minRun": 1, "rules": RULES}, None, [trace(text) for text in RULED]
    yield "rules with no noise filter", ALL | {"rules": RULES, "noiseFilter": False}, None, [trace(t) for t in RULED]
    chance = random.Random(1)
    yield "random marks", ALL | {"rules": RULES}, None, [trace(chance.choices(MARKS, k=20)) for _ in range(60)]
    yield (
        "Hanja",
        ALL,
        None,
        [trace("한국어로 쓴 글과 甲"), trace(ENGLISH + "甲", prompt="한"), trace(ENGLISH + "한甲")],
    )
    yield "repetition", ALL, None, [trace(loop * 3), trace(loop * 4), trace(["a"] * 14), trace(["a"] * 15)]
    pairs = [trace(["a", "bc", "x", "ab", "c"]), trace(["a", "b", "c", "", "a", "b"])]
    yield "tokens repeat, not text", ALL | {"repeatWindow": 2, "repeatCount": 1}, None, pairs
    yield "rare characters", ALL, None, [trace(ENGLISH + RARE), trace(ENGLISH + ORDINARY)]
    scripts = [trace(ENGLISH + "中ж", prompt="これ"), trace("abcdж"), trace("abcdeж"), trace("abcdefgh中か")]
    yield "scripts", ALL, None, scripts
    split = [trace(["a", "", "", "😀", "b", ""]), trace(["a\n```\n", "", "é", "\n```", "", "\n", "", "é"])]
    yield "split characters", ALL, None, split
    for switch in ("noiseFilter", "codeFilter", "repetitionFilter", "rareFilter"):
        yield f"{switch} off", ALL | {switch: False}, None, [noisy]
    straying = ALL | {"offTopicFilter": True, "rareFilter": False, "preset": "sql"}
    yield "off topic", straying, None, [trace(text, prompt=QUESTION) for text in STRAYING]
    yield "off topic with no prompt", straying, None, [trace("Owls hunt rabbits at dusk. Toads eat beetles.")]
    yield "off topic is kept by default", ALL, None, [trace(STRAYING[0], prompt=QUESTION)]
    drawn = [trace(chance.choices(PROSE, k=30), prompt=QUESTION) for _ in range(40)]
    yield "random prose", straying, None, drawn
    yield "the kept length", {"top": 0.4, "length": "kept"}, None, [worked]
    yield "cumulative standard deviation", {"top": 0.4, "ablation": "cumulative-std"}, None, [worked]
    yield "equal bonuses", ALL, None, [of_bonus(0.1, 1), of_bonus(0.1, 1), of_bonus(0.1, -2, 0)]
    yield "bonuses equal up to rounding", ALL, None, [of_bonus(0.3, 1), of_bonus(0.30000001, -1, 0)]
    yield "equal rewards", ALL, None, [of_bonus(0.9, 0), of_bonus(0.1, 0)]
    yield "missing rewards", ALL, None, [*group, of_bonus(0.8, None, None), of_bonus(0.7, 0, None)]
    yield "unscored traces", ALL, None, [*group, unscored]
    yield "nothing is scored", {}, None, [unscored, unscored]
    for name, value in [("gamma", 0), ("alpha", 0), ("alpha", 1)]:
        yield f"{name} {value}", ALL | {name: value}, None, group
    for step in (None, 0, 1, 100, 199, 200, 5000):
        yield f"the schedule at step {step}", ALL | {"gammaSchedule": True}, step, group
    yield "no schedule", ALL, 100, group
    yield "a bonus for right answers only", ALL | {"bonusFor": "right"}, None, [*group, of_bonus(0.8, None, None)]
    yield "a novel wrong answer", ALL | {"bonusFor": "right"}, None, group


def random_cases(count):
    chance = random.Random(0)
    for number in range(1, count + 1):
        settings = {
            "preset": chance.choice(["math", "sql"]),
            "top": chance.choice([0.3, 0.55, 0.9]),
            "minRun": chance.randint(1, 3),
            "repeatWindow": chance.randint(1, 3),
            "repeatCount": chance.randint(1, 3),
            "scriptShare": chance.choice([0.1, 0.2, 0.5]),
            "gammaSchedule": True,
        }
        traces = []
        for _ in range(4):
            tokens = chance.choices(SCRAPS, k=chance.randint(1, 30))
            counts = [None if chance.random() < 0.05 else chance.randint(0, 15) / 10 for _ in tokens]
            traces.append(trace(tokens, counts, round(chance.gauss(0, 1), 3), prompt=chance.choice(["q", "ж", "中"])))
        yield f"random {number}", settings, chance.randint(1, 250), traces


def vector_of(name, overrides, step, traces):
    # The trainer follows the schedule unless told not to, and the extension only on request.
    overrides = {"gammaSchedule": False} | overrides
    given = {re.sub("([A-Z])", r"_\1", key).lower(): value for key, value in overrides.items()}
    settings = Settings(**given | {"rules": tuple(Rule(**rule) for rule in given.get("rules", []))})
    bonuses = [
        None if t["tokens"] is None else trace_bonus(t["tokens"], t["inverse_counts"], t["prompt"], settings)
        for t in traces
    ]
    right = [t["reward"] == 1 for t in traces]
    shaped = shape_group([b and b.value for b in bonuses], [t["advantage"] for t in traces], step, settings, right)
    expected = [
        {"decisions": bonus and bonus.decisions, "bonus": bonus and bonus.value, **asdict(result)}
        for bonus, result in zip(bonuses, shaped, strict=True)
    ]
    given = {"name": name, "overrides": overrides, "step": step, "traces": traces}
    return given | {"settings": settings.to_json(), "gamma": gamma_at(step, settings), "expected": expected}


if __name__ == "__main__":
    vectors = (vector_of(*case) for case in [*written_cases(), *random_cases(20)])
    VECTORS.write_text("".join(json.dumps(vector, separators=(",", ":")) + "\n" for vector in vectors))
