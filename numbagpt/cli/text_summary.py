"""The summary that `numbagpt train --text` prints."""

import math
from pathlib import Path
from typing import Any

from numbagpt.baselines.text import MIN_COPY_LENGTH, compute_copied_fraction
from numbagpt.cli.summary import format_curves
from numbagpt.errors import format_count
from numbagpt.model import TextModel

_SAMPLE_LENGTH, _DISPLAYED_LENGTH = 1000, 300  # characters


def build_text_summary(model: TextModel, texts: list[str], path: Path) -> dict[str, Any]:
    """Return the fields of `--json`. Losses are in nats per character."""
    history = {key: value for key, value in model.history._asdict().items() if "curve" not in key}
    loss = model.history.validation_loss
    sample = model.generate(max_length=_SAMPLE_LENGTH, seed=model.settings.seed)
    return {
        "model": str(path),
        "parameters": model.parameters,
        "vocab_size": model.vocab_size,
        **model.settings._asdict(),
        **history,
        "validation_bits": None if loss is None else loss / math.log(2),
        "final_training_loss": model.history.training_curve[-1][1],
        "sample": sample,
        "copied_share": compute_copied_fraction(sample, texts),
    }


def format_text_summary(model: TextModel, summary: dict[str, Any], is_terminal: bool) -> str:
    history, settings = model.history, model.settings
    lines = [
        f"Saved {summary['model']}: {model.parameters:,} parameters, width {settings.width}, "
        f"{format_count(settings.layers, 'layer')}, context {settings.context}, "
        f"{model.vocab_size:,} tokens.",
        f"{format_count(settings.steps, 'step')} on {history.training_characters:,} characters "
        f"took {summary['seconds']:.1f} s.",
    ]
    if history.validation_loss is None:
        lines.append("There is no validation set. Loss per character in the last training steps:")
        lines.append(_format_loss("this model", summary["final_training_loss"]))
    else:
        lines += [
            f"Loss per character on {history.validation_characters:,} validation characters "
            "(lower is better):",
            _format_loss("this model", history.validation_loss)
            + f"  at step {history.best_step:,}, which was kept",
            _format_loss("4-gram counts", summary["fourgram_loss"]),
        ]
    lines.append(_format_loss("uniform", history.uniform_loss))
    if is_terminal:
        lines += format_curves(history.training_curve, history.validation_curve)
    sample_lines = summary["sample"][:_DISPLAYED_LENGTH].strip().split("\n")
    lines += ["Sample:", *(f"  {line}".rstrip() for line in sample_lines)]
    lines.append(
        f"{summary['copied_share']:.0%} of {len(summary['sample']):,} sampled characters are "
        f"copied from the text, in passages of {MIN_COPY_LENGTH} or more."
    )
    return "\n".join(lines)


def _format_loss(label: str, nats: float) -> str:
    return f"  {label:14} {nats:.4f} nats  {nats / math.log(2):.4f} bits"
