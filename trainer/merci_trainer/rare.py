"""Rare characters, as docs/method.md defines them."""

from collections import Counter
from functools import cache

import regex

ALWAYS_RARE = regex.compile(r"[\uFFFD\p{Cs}\p{Co}\p{Cn}\p{Emoji_Presentation}]|(?!\p{White_Space})\p{Cc}")
LETTER = regex.compile(r"\p{L}")
FOREIGN_LETTER = regex.compile(r"(?![\p{sc=Latin}\p{sc=Greek}\p{sc=Common}\p{sc=Inherited}])\p{L}")
HAN_OR_KANA = regex.compile(r"[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]")

# Unicode 17's other scripts. `regex` can test a letter for a script, but cannot name it.
SCRIPT_CODES = """
    Adlm Aghb Ahom Arab Armi Armn Avst Bali Bamu Bass Batk Beng Berf Bhks Bopo Brah Brai Bugi Buhd Cakm Cans Cari Cham
    Cher Chrs Copt Cpmn Cprt Cyrl Deva Diak Dogr Dsrt Dupl Egyp Elba Elym Ethi Gara Geor Glag Gong Gonm Goth Gran Gujr
    Gukh Guru Hang Hano Hatr Hebr Hluw Hmng Hmnp Hung Ital Java Kali Kawi Khar Khmr Khoj Kits Knda Krai Kthi Lana Laoo
    Lepc Limb Lina Linb Lisu Lyci Lydi Mahj Maka Mand Mani Marc Medf Mend Merc Mero Mlym Modi Mong Mroo Mtei Mult Mymr
    Nagm Nand Narb Nbat Newa Nkoo Nshu Ogam Olck Onao Orkh Orya Osge Osma Ougr Palm Pauc Perm Phag Phli Phlp Phnx Plrd
    Prti Rjng Rohg Runr Samr Sarb Saur Sgnw Shaw Shrd Sidd Sidt Sind Sinh Sogd Sogo Sora Soyo Sund Sunu Sylo Syrc Tagb
    Takr Tale Talu Taml Tang Tavt Tayo Telu Tfng Tglg Thaa Thai Tibt Tirh Tnsa Todr Tols Toto Tutg Ugar Vaii Vith Wara
    Wcho Xpeo Xsux Yezi Yiii Zanb
""".split()


@cache
def _script_of(letter: str) -> str:
    if HAN_OR_KANA.match(letter):
        return "Hani"
    return next((code for code in SCRIPT_CODES if regex.match(rf"\p{{sc={code}}}", letter)), "Zzzz")


def rare_offsets(response: str, prompt: str, script_share: float) -> list[int]:
    scripts = {found.start(): _script_of(found[0]) for found in FOREIGN_LETTER.finditer(response)}
    letters = len(LETTER.findall(response)) if scripts else 0
    familiar = {script for script, count in Counter(scripts.values()).items() if count / letters >= script_share}
    familiar.update(map(_script_of, FOREIGN_LETTER.findall(prompt)))
    # Korean is written with some Han letters.
    if "Hang" in familiar:
        familiar.add("Hani")
    foreign = [offset for offset, script in scripts.items() if script not in familiar]
    return foreign + [found.start() for found in ALWAYS_RARE.finditer(response)]
