"""Digests of the results of training, scoring and sampling, to compare between compilations."""

import hashlib

import numbagpt
from support import NAMES, SMALL, TEXT

# No dimension is a multiple of the lane count; there are three shards, and every feature is on.
UNALIGNED = SMALL | {"width": 21, "heads": 3, "layers": 2, "batch": 50, "steps": 12}
UNALIGNED |= {"dropout": 0.1, "weight_decay": 0.1}
LONG_WORDS = ["".join(NAMES[first : 2 * first + 1]) for first in range(16)]


def compute_digests(precision, threads=None):
    results = {}
    for shape, words, name_count, options in (
        ("small", NAMES, 500, SMALL | {"heads": 4}),
        ("unaligned", NAMES, 500, UNALIGNED),
        ("long", LONG_WORDS, 16, UNALIGNED | {"layers": 1, "batch": 5, "steps": 3}),
    ):
        model = numbagpt.train(words, **options | {"precision": precision}, threads=threads)
        sampling = {"prefix": "a", "seed": 1, "top_k": 9, "top_p": 0.9, "threads": threads}
        results |= {
            f"{shape} weights": b"".join(map(bytes, model.weights.values())),
            f"{shape} history": repr(model.history).encode(),
            f"{shape} scores": bytes(model.score(words, threads=threads)),
            f"{shape} names": " ".join(model.generate(name_count, **sampling)).encode(),
        }
    options = UNALIGNED | {"precision": precision, "batch": 9, "steps": 3, "vocab_size": 270}
    for context in (11, 50):  # banded and blocked attention
        model = numbagpt.train_text(TEXT[:3000], **options, context=context, threads=threads)
        results |= {
            f"text {context} weights": b"".join(map(bytes, model.weights.values())),
            f"text {context} score": repr(model.score(TEXT[:900], threads=threads)).encode(),
            f"text {context} sample": model.generate("The", max_length=80, seed=1).encode(),
        }
    return [f"{name}: {hashlib.sha256(value).hexdigest()}" for name, value in results.items()]
