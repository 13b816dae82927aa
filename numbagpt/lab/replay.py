"""The model of a stopped run, whose explain page replays the steps that ran."""

from collections.abc import Mapping

from numbagpt import Model, TextModel
from numbagpt.engine.snapshots import Snapshots


def get_snapshot_steps(model: Model | TextModel) -> list[int]:
    """Return the steps that a replay of the complete run has. Each has a progress callback."""
    return Snapshots(model.language_model.network, model.settings.steps).steps


def build_stopped_model(
    model: Model | TextModel, step: int, earlier_models: Mapping[int, Model | TextModel]
) -> Model | TextModel:
    """Return `model` as the result of a run of `step` steps, with `earlier_models` as snapshots."""
    models_by_step = {**earlier_models, step: model}
    buffer = model.language_model.copy().network
    snapshots = Snapshots(buffer, step)
    snapshots.steps = list(models_by_step)
    for snapshot_step, snapshot in models_by_step.items():
        buffer.load_state_dict(snapshot.weights)
        snapshots.capture(snapshot_step)
    if isinstance(model, TextModel):
        text_model = model.language_model.copy(steps=step)
        return TextModel(text_model, model.history, model.origin, snapshots)
    return Model(model.language_model.copy(steps=step), model.history, model.known_words, snapshots)
