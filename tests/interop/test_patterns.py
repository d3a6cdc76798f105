"""Patterns mean what they mean in JavaScript, with Node as the oracle."""

import json
import random

from support import run

ATOMS = ["a", "b", "a", "b", ".", "[ab]", "[^a]", r"\w", r"\b", "^", "$", r"\1", r"\1", r"\2", "", "é"]
FORMS = [
    *["XY", "XY", "X|Y", "(X)", "(X)Y", "(X|Y)", "(?:X|Y)", "(X)*", "(X)+Y", "(?:X)+Y", "(?:X)*?Y", "(X)?Y"],
    *["(?:X){2}", "(X){0,2}?Y", "(?=X)Y", "(?=(X))Y", "(?!X)Y", "X(?<=Y)", "X(?<!Y)", "(?<=(X))Y", "^(?:X)$"],
]
KNOWN = [r"^(?:(a)|b)+\1$", r"^(?=(a|ab))\1b$", r"^(a*)*\1$", r"(?<=\1(a))b", r"^(?:(a)|(b))*\1\2$", r"^(a\1?){2}$"]
TEXTS = ["", "a", "b", "ab", "ba", "aa", "aab", "aba", "abab", "bbaa", "aaaa", "é", "a é", "abba"]
ORACLE = """
const [patterns, texts] = JSON.parse(require("fs").readFileSync(0, "utf8"));
const answers = (pattern) => { try { return texts.map((text) => new RegExp(pattern, "u").test(text)); } catch {} };
console.log(JSON.stringify(patterns.map(answers)));
"""


def pattern(dice, depth):
    if depth == 0 or dice.random() < 0.15:
        return dice.choice(ATOMS)
    return dice.choice(FORMS).replace("X", pattern(dice, depth - 1)).replace("Y", pattern(dice, depth - 1))


def test_random_patterns_match_what_they_match_in_node(free, http):
    dice = random.Random(402)
    patterns = KNOWN + [pattern(dice, dice.randint(2, 4)) for _ in range(4000)]
    expected = json.loads(run("node", "-e", ORACLE, stdin=json.dumps([patterns, TEXTS])))
    usable = [(source, answers) for source, answers in zip(patterns, expected, strict=True) if answers]
    assert sum("\\1" in source for source, _ in usable) > 1000
    for source, answers in usable:
        request = {"request": {"body": TEXTS}, "schema": {"items": {"pattern": source}}}
        faults = {error["path"] for error in http.post(f"{free.url}/check-request", json=request).json()["errors"]}
        assert faults == {f"/request/body/{at}" for at, found in enumerate(answers) if not found}, source
