"""The summary that `numbagpt train` prints."""

import math
from itertools import islice
from pathlib import Path
from typing import Any

from numbagpt.data.profanity import is_profane
from numbagpt.errors import format_count
from numbagpt.model import Model
from numbagpt.storage.history import Curve
from numbagpt.storage.words_file import get_words_path
from numbagpt.training.word_plan import WordPlan

_BARS = "▁▂▃▄▅▆▇█"
_CURVE_WIDTH, _DISPLAYED_SAMPLE_COUNT = 40, 8
_MAX_WORDS_FOR_LOSS = 5000


def build_summary(
    model: Model, plan: WordPlan, samples: list[str], path: Path, threads: int | None
) -> dict[str, Any]:
    """Return the fields of `--json`. Every figure describes the saved weights."""
    history = {key: value for key, value in model.history._asdict().items() if "curve" not in key}
    # If the baselines are evaluated on the training words, this loss must use all of them.
    stride = len(plan.training_words) // _MAX_WORDS_FOR_LOSS + 1 if plan.validation_splits else 1
    known_count = sum(name in (model.known_words or ()) for name in samples)
    return {
        "model": str(path),
        "words_file": str(get_words_path(path)),
        "parameters": model.parameters,
        **model.settings._asdict(),
        "started_from": plan.initializer.description,
        **history,
        "training_loss": round(model.loss(plan.training_words[::stride], threads=threads), 4),
        "known_share": known_count / max(len(samples), 1),
    }


def format_summary(
    model: Model, samples: list[str], summary: dict[str, Any], is_terminal: bool
) -> str:
    history, settings = model.history, model.settings
    action = (
        "Blending" if settings.start == "blend" else f"{format_count(settings.steps, 'step')} on"
    )
    lines = [
        f"Saved {summary['model']}: {model.parameters:,} parameters, width {settings.width}, "
        f"{format_count(settings.layers, 'layer')}, "
        f"started from {summary['started_from']}.",
        f"{action} {format_count(history.training_words, 'word')} took {summary['seconds']:.1f} s.",
    ]
    if history.validation_loss is None:
        lines.append("There is no validation set, so this is the loss on the training words:")
        lines.append(f"  this model        {summary['training_loss']:.4f}")
    else:
        method = f", by {settings.folds}-fold cross-validation" if settings.folds else ""
        # A blend's weights are merged, so no step was selected.
        step = (
            "" if settings.start == "blend" else f"  at step {history.best_step:,}, which was kept"
        )
        lines += [
            f"Loss on {format_count(history.validation_words, 'validation word')}{method} "
            "(lower is better):",
            f"  this model        {history.validation_loss:.4f}{step}; "
            f"{summary['training_loss']:.4f} on its training words",
        ]
    if history.fourgram_loss is not None:
        lines.append(f"  4-gram counts     {history.fourgram_loss:.4f}")
    lines += [
        f"  bigram counts     {history.bigram_loss:.4f}",
        f"  uniform           {history.uniform_loss:.4f}",
    ]
    if settings.start == "base" and history.validation_loss is not None:
        lines.append(
            "The pretraining corpus may contain some of these words, which lowers the loss."
        )
    if is_terminal:
        lines += format_curves(history.training_curve, history.validation_curve)
        clean_names = (
            name for name in dict.fromkeys(samples) if not is_profane(name, model.known_words)
        )
        lines.append(f"Samples: {', '.join(islice(clean_names, _DISPLAYED_SAMPLE_COUNT))}")
    lines += [
        f"The list's words are in {summary['words_file']}, which only you can read.",
        f"Without that file, {summary['known_share']:.1%} of the model's names are list words.",
    ]
    if summary["rare_characters"]:
        lines.append(summary["rare_characters"])
    return "\n".join(lines)


def format_curves(training_curve: Curve, validation_curve: Curve) -> list[str]:
    curves = {"Training": training_curve, "Validation": validation_curve}
    return [
        f"{label:10}  {_format_sparkline(curve)}"
        for label, curve in curves.items()
        if len(curve) > 1
    ]


def _format_sparkline(curve: Curve) -> str:
    size = math.ceil(len(curve) / _CURVE_WIDTH)
    groups = (curve[start : start + size] for start in range(0, len(curve), size))
    losses = [sum(loss for _, loss in group) / len(group) for group in groups]
    low, span = min(losses), max(losses) - min(losses) or 1
    # The square root spreads out the small differences at the end.
    bars = (_BARS[round(math.sqrt((loss - low) / span) * (len(_BARS) - 1))] for loss in losses)
    return f"{losses[0]:.2f} {''.join(bars)} {losses[-1]:.2f}"
