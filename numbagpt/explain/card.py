"""The summary of a model that a notebook displays: its dimensions and its loss curves."""

from numbagpt.engine.config import ModelConfig
from numbagpt.storage.history import Curve, History, TextHistory

_WIDTH, _HEIGHT, _LEFT_MARGIN, _VERTICAL_MARGIN = 420, 150, 40, 18


def render_model_card(config: ModelConfig, history: History | TextHistory) -> str:
    """Return HTML with an inline SVG. It interpolates only numbers, so it needs no escaping."""
    if isinstance(history, TextHistory):
        kind, vocabulary, unit = "text model", f"{config.vocab_size:,} tokens", "character"
    else:
        kind, vocabulary, unit = "model", f"{config.vocab_size - 1} characters", "token"
    steps, losses = zip(*history.training_curve, *history.validation_curve, strict=True)
    min_loss, max_loss, last_step = min(losses), max(losses), max(steps)
    x_scale = (_WIDTH - _LEFT_MARGIN) / (last_step or 1)
    y_scale = (_HEIGHT - 2 * _VERTICAL_MARGIN) / (max_loss - min_loss or 1)

    def render_curve(curve: Curve, name: str, color: str, label_x: int) -> str:
        if not curve:
            return ""
        points = " ".join(
            f"{_LEFT_MARGIN + step * x_scale:.1f},"
            f"{_VERTICAL_MARGIN + (max_loss - loss) * y_scale:.1f}"
            for step, loss in curve
        )
        return (
            f'<polyline points="{points}" fill="none" stroke="{color}" stroke-width="2"/>'
            f'<text x="{label_x}" y="12" fill="{color}">{name} {curve[-1][1]:.3f}</text>'
        )

    curves = render_curve(history.training_curve, "training", "#2a78d6", 180)
    curves += render_curve(history.validation_curve, "validation", "#d9662a", 300)
    return (
        f"<div><b>numbagpt {kind}</b>: {config.parameter_count:,} parameters; "
        f"width {config.width}, layers {config.layer_count}, heads {config.head_count}, "
        f"context {config.context_length}, {vocabulary}<br>"
        f'<svg width="{_WIDTH}" height="{_HEIGHT}" font-size="12" fill="currentColor" role="img" '
        f'aria-label="The loss by step">{curves}'
        f'<text y="{_VERTICAL_MARGIN + 4}">{max_loss:.2f}</text>'
        f'<text y="{_HEIGHT - _VERTICAL_MARGIN}">{min_loss:.2f}</text>'
        f'<text y="{_HEIGHT - 3}">loss in nats per {unit}</text>'
        f'<text x="{_WIDTH}" y="{_HEIGHT - 3}" text-anchor="end">step {last_step:,}</text>'
        "</svg></div>"
    )
