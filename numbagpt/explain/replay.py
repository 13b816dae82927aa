"""The snapshots of a training run, and an input's forward pass in each."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from numbagpt.engine.snapshots import Snapshots
from numbagpt.engine.trainer import Trainer
from numbagpt.explain.forward_pass import get_candidate_count
from numbagpt.explain.gradient_check import AdamState
from numbagpt.explain.inputs import ExplainedModel, trace_input
from numbagpt.explain.serialization import JsonObject, round_values, serialize_causal_matrices
from numbagpt.word_language_model import WordLanguageModel


class Snapshot[ModelType: ExplainedModel](NamedTuple):
    step: int | None  # None for final weights that differ from those of the last step
    model: ModelType


class TrainingRecord(NamedTuple):
    losses: list[float]  # of each step, in nats per token
    snapshots: dict[int, WordLanguageModel]  # by step
    # The page shows Adam's update at the midpoint, because the learning rate decays to zero.
    midpoint_model: WordLanguageModel
    midpoint_adam_state: AdamState


def record_training(model: WordLanguageModel, trainer: Trainer) -> TrainingRecord:
    """Run a new `trainer` of `model` to its last step, and return its losses and snapshots."""
    step_count, losses = model.settings.steps, []
    snapshots, midpoint = Snapshots(model.network, step_count), step_count // 2
    for step in sorted({*snapshots.steps, midpoint, step_count}):
        losses += trainer.run_steps(step - trainer.step).tolist()
        snapshots.capture(step)
        if step == midpoint:
            midpoint_model = model.copy()
            adam_state = AdamState(step, trainer.optimizer.moments.flat.copy())
    networks = snapshots.build_networks()
    models = {step: model.with_network(network) for step, network in networks.items()}
    return TrainingRecord(losses, models, midpoint_model, adam_state)


def build_timeline[ModelType: ExplainedModel](
    final_model: ModelType, snapshots: Mapping[int, ModelType]
) -> list[Snapshot[ModelType]]:
    """Return the snapshots in order, ending with the final weights; [] if fewer than two."""
    timeline = [Snapshot(step, snapshots[step]) for step in sorted(snapshots)]
    final_weights = final_model.network.parameters.flat
    if timeline and not np.array_equal(timeline[-1].model.network.parameters.flat, final_weights):
        timeline.append(Snapshot(None, final_model))
    return timeline if len(timeline) > 1 else []


def serialize_replay[ModelType: ExplainedModel](
    timeline: Sequence[Snapshot[ModelType]], text: str, position_count: int
) -> JsonObject:
    """Return the values of `text` in each snapshot.

    The candidates are the target and the final model's most probable tokens. They are the same
    for all snapshots, so each bar of the chart keeps its token.
    """
    final_model = timeline[-1].model
    config, final_trace = final_model.config, trace_input(final_model, text)
    sort_keys = -final_trace["probabilities"]
    sort_keys[range(len(sort_keys)), final_trace["targets"]] = -np.inf
    ranking = np.argsort(sort_keys, kind="stable")
    candidates = np.sort(ranking[:position_count, : get_candidate_count(config)])

    def serialize_trace(model: ExplainedModel) -> JsonObject:
        trace = trace_input(model, text)
        probabilities = trace["probabilities"][:position_count]
        return {
            "wte": round_values(model.network.weights.wte[trace["tokens"][:position_count]]),
            "attention": [
                serialize_causal_matrices(trace[f"layers.{index}.attention"], position_count)
                for index in range(config.layer_count)
            ],
            "probabilities": round_values(np.take_along_axis(probabilities, candidates, axis=1)),
            "token_losses": trace["surprise"][:position_count].tolist(),
            "loss": float(trace["surprise"].mean()),
        }

    return {
        "candidates": candidates.tolist(),
        "traces": [serialize_trace(snapshot.model) for snapshot in timeline],
    }
