"""The page data that word and text models share."""

from collections.abc import Callable, Mapping, Sequence

from numbagpt.engine.rng import Generator
from numbagpt.explain.forward_pass import (
    compute_max_position_count,
    get_candidate_count,
    serialize_forward_pass,
)
from numbagpt.explain.inputs import ExplainedModel
from numbagpt.explain.redaction import Sample
from numbagpt.explain.replay import build_timeline, serialize_replay
from numbagpt.explain.serialization import JsonObject
from numbagpt.explain.similarity import EmbeddingProjection, find_nearest_neighbors
from numbagpt.text_language_model import TextLanguageModel


def serialize_model[ModelType: ExplainedModel](
    model: ModelType,
    snapshots: Mapping[int, ModelType],
    inputs: Sequence[str],
    draw_samples: Callable[[ModelType], Sequence[Sample]],
    seed: int,
) -> JsonObject:
    """Return the page data that depends only on the final weights and the snapshots."""
    config, weights = model.config, model.network.get_state_dict()
    timeline, projection = build_timeline(model, snapshots), EmbeddingProjection(model, inputs)
    max_position_count = compute_max_position_count(config, len(inputs), len(timeline))
    forward_passes = [serialize_forward_pass(model, text, max_position_count) for text in inputs]
    token_set = set(projection.tokens)
    for text, forward_pass in zip(inputs, forward_passes, strict=True):
        token_set.update(forward_pass["tokens"][: max_position_count + 1])
        forward_pass["replay"] = (
            serialize_replay(timeline, text, forward_pass["position_count"]) if timeline else None
        )
    tokens = sorted(token_set)
    initial_model = snapshots.get(0) if timeline else None
    return {
        "is_text": isinstance(model, TextLanguageModel),
        "config": config._asdict() | {"parameter_count": config.parameter_count},
        "alibi_slopes": config.compute_alibi_slopes().tolist(),
        "step_count": model.settings.steps,
        "start": model.settings.start,
        "is_cross_validated": model.settings.folds > 0,
        "zero_tensors": [name for name, matrix in weights.items() if not matrix.any()],
        "candidate_count": get_candidate_count(config),
        "words": forward_passes,
        "projection": {"tokens": projection.tokens, "points": projection.project_embeddings(model)},
        "neighbors": find_nearest_neighbors(model, tokens),
        "initial_neighbors": initial_model and find_nearest_neighbors(initial_model, tokens),
        "first_uniform": Generator(seed).sample_uniform(),
        "snapshots": [
            {
                "step": snapshot.step,
                "points": projection.project_embeddings(snapshot.model),
                "samples": draw_samples(snapshot.model),
            }
            for snapshot in timeline
        ],
    }
