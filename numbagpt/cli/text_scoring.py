"""`numbagpt score` with a text model."""

import json
import math
import sys

from numbagpt.cli.formatting import escape_cell, escape_controls
from numbagpt.errors import InputError
from numbagpt.model import TextModel

_MAX_LABEL_LENGTH = 40


def print_text_scores(
    model: TextModel, labels: list[str], texts: list[str], threads: int | None, as_json: bool
) -> None:
    """Print each text's label, log-probability, nats and bits per character, and length."""
    if not all(texts):
        raise InputError("A text to score is empty.")
    is_aligned = sys.stdout.isatty() and not as_json
    width = min(max(len("text"), *map(len, labels)), _MAX_LABEL_LENGTH)
    if is_aligned:
        print(f"{'text':{width}} {'ln P':>12} {'nats/char':>9} {'bits/char':>9} {'characters':>10}")
    for label, text, score in zip(
        labels, texts, model.score(texts, threads=threads).tolist(), strict=True
    ):
        nats = -score / len(text)
        bits = nats / math.log(2)
        if as_json:
            row = {"text": label, "log_probability": score, "loss": nats, "bits": bits}
            print(json.dumps(row | {"characters": len(text)}, ensure_ascii=False))
        elif is_aligned:
            numbers = f"{score:12.4f} {nats:9.4f} {bits:9.4f} {len(text):10,}"
            print(f"{escape_controls(label):{width}.{width}} {numbers}")
        else:
            print(f"{escape_cell(label)}\t{score:.4f}\t{nats:.4f}\t{bits:.4f}\t{len(text)}")
