"""Fills each target's corpus from the project's own examples, and writes a dictionary of their words."""

import json
import re
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parents[1]

guide = (ROOT / "functions/docs/guide.md").read_text()
bodies = re.findall(r"```http.*?\n(?:.+\n)+\n((?:.+\n)+?)```", guide)
files = [path.read_text() for path in (ROOT / "shared/catalog-files/capabilities").iterdir()]
address, value = "0x" + "aB" * 20, {"query": "q", "urls": ["a", 1.5, None, {}], "limit": 5}
signed = {
    "from": address,
    "to": address,
    "value": "2000",
    "validAfter": "0",
    "validBefore": 9,
    "nonce": "0x" + "c" * 64,
}
payment = {
    "x402Version": 2,
    "accepted": {"scheme": "exact", "network": "eip155:8453", "asset": address, "amount": "2000", "payTo": address},
    "payload": {"signature": "0xab", "authorization": signed},
    "extensions": {"payment-identifier": {"info": {"id": "a" * 16}}},
}
recursive = {
    "$id": "a:b",
    "$dynamicAnchor": "n",
    "anyOf": [{"items": {"$dynamicRef": "#n"}}, {"not": {"$ref": "#/anyOf/0"}}],
}
corpora = {
    "envelopes": bodies,
    "schema": [
        json.dumps([schema, value]) for schema in [recursive, *(json.loads(it)["input_schema"] for it in files)]
    ],
    "pattern": [
        "^(?!a)(?<n>[\\w-.]+|\\p{L}){1,3}\\k<n>$\nbéb",
        "(?i)(?<=a|\\b)[^[:alpha:]\\u00e9]*?\\ud83d\\ude00(.)\\1\na😀xx",
    ],
    "canonical": [*bodies, '[1e21, -0.0, 5e-324, 9007199254740993, "\\ud83d\\ude00"]'],
    "payment_header": [json.dumps(payment)],
    "catalog_file": files,
    "transcript": [path.read_text() for path in (ROOT / "tests/cases/replay").glob("replay-*")],
}
for target, texts in corpora.items():
    (HERE / "corpus" / target).mkdir(parents=True, exist_ok=True)
    for index, text in enumerate(texts):
        (HERE / "corpus" / target / f"seed-{index}").write_text(text)

sources = [ROOT / "shared/engine/src/schema/keyword.rs", *(ROOT / "shared/replay/src/formats").glob("*.rs")]
words = set(re.findall(r'"([$\w]+)"', guide + "".join(path.read_text() for path in sources)))
fields = set(re.findall(r"`(\w+)`", guide))
entries = (f'"\\"{word}\\"{rest}"\n' for word in sorted(words | fields) for rest in ("", ":{},", ":1,"))
(HERE / "corpus/words").write_text("".join(entries))
