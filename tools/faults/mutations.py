"""Random mutations of bytes and of JSON values."""

import math
import random
from typing import Any

_EDGE_CASE_BYTES = [
    *(bytes([byte]) for byte in b'\0\t\n\r "#,;|=09{}[]<-/\x1b\x7f\x85\xc3\xff'),
    *(
        text.encode()
        for text in (
            "\ufeff",
            "\u0301",
            "\u2028",
            "\xa0",
            "sep=;\n",
            "Total",
            "1e999",
            "\u200e",
            "```\n",
            "1. ",
        )
    ),
    b"\xff\xfe",
    b"\xed\xa0\x80",
    b"\xff\xff\xff\x7f",
]
_EDGE_CASE_VALUES: list[Any] = [
    *(None, True, -1, 0, 1, 2, 3, 6, 256, 1024, 2**31, 2**63, 10**400, 0.5, 6.0, 1e308),
    *(math.nan, math.inf, "", "a", "6", "\ud800", "\n", "</script>", "float64", "F16", "BF16"),
    *("I32", "reference", [], [0], [[]], [1, 2, 3], [[0, 0]], [2**40, 2**40], {}, {"a": 1}),
]


def mutate_bytes(generator: random.Random, original: bytes) -> bytes:
    """Return a copy in which 1 to 8 ranges are deleted, bit-flipped, repeated or replaced."""
    content = bytearray(original)
    for _ in range(generator.choice((1, 1, 2, 8))):
        start = generator.randrange(len(content) + 1)
        span = slice(start, start + generator.choice((0, 1, 1, 4, 50, len(content))))
        segment = bytes(content[span])
        flipped = bytes(byte ^ 1 << generator.randrange(8) for byte in segment[:1]) + segment[1:]
        repeated = segment[:50] * generator.choice((2, 300))
        replacements = (
            b"",
            flipped,
            repeated,
            generator.randbytes(len(segment[:50])),
            generator.choice(_EDGE_CASE_BYTES),
        )
        content[span] = generator.choice(replacements)
    return bytes(content)


def mutate_json(generator: random.Random, node: Any) -> Any:
    """Return a copy in which one value, at any depth, is replaced, perturbed or deleted."""
    if isinstance(node, dict | list) and node and generator.random() < 0.9:
        copy: Any = node.copy()
        key = generator.choice(list(node) if isinstance(node, dict) else range(len(node)))
        copy[key] = mutate_json(generator, copy[key])
        if generator.random() < 0.05:
            del copy[key]
        return copy
    if isinstance(node, int | float) and generator.random() < 0.4:
        return generator.choice((node + 1, node - 1, node * 2, -node))
    if isinstance(node, str) and generator.random() < 0.4:
        return mutate_bytes(generator, node.encode()).decode(errors="surrogateescape")
    return generator.choice(_EDGE_CASE_VALUES)
