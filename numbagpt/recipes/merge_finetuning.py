"""Fine-tuning a merged model on its own hybrid samples.

The mean of the weights is biased towards the longer list, and many of its samples have only one
style. So it is trained on those samples whose position between the styles is closest to the mix.
"""

from collections.abc import Sequence

import numpy as np

from numbagpt.arrays import Float64Matrix, sum_in_order
from numbagpt.data.samplers import RandomSampler
from numbagpt.data.word_dataset import WordDataset
from numbagpt.engine.rng import Generator
from numbagpt.vocabulary_resizing import resize_embeddings
from numbagpt.word_language_model import WordLanguageModel

_SOURCE_SAMPLE_COUNT, _MERGED_SAMPLE_COUNT, _SELECTED_COUNT = 150, 700, 256
_FINETUNE_SETTINGS = {
    "batch": 32,
    "steps": 16,
    "warmup_steps": 2,
    "learning_rate": 3e-4,
    "dropout": 0.1,
    "weight_decay": 0.0,
    "optimizer": "adam",
    "shards": 0,
}


def finetune_merged_model(
    merged: WordLanguageModel,
    sources: Sequence[WordLanguageModel],
    mix_weights: Sequence[float],
    thread_count: int,
) -> None:
    """Update `merged` in place."""
    generator = Generator(merged.settings.seed)
    scorers = [resize_embeddings(source, merged.tokenizer, merged.settings) for source in sources]

    def sample_names(model: WordLanguageModel, count: int) -> list[str]:
        states = generator.spawn_states(count)
        return model.sample_words(states, 1.0, thread_count, complete_only=True)

    def compute_relative_scores(names: list[str]) -> Float64Matrix:
        """Return (source, name): the log-probability per token, minus its mean over the sources."""
        scores = np.array([scorer.score_words(names, thread_count) for scorer in scorers])
        token_counts = [len(name) + 1 for name in names]
        return np.asarray((scores - sum_in_order(scores) / len(scorers)) / token_counts)

    source_samples = [sample_names(source, _SOURCE_SAMPLE_COUNT) for source in sources]
    names = sample_names(merged, _MERGED_SAMPLE_COUNT)
    if min(map(len, [*source_samples, names])) < 10:  # the models are almost untrained
        return
    medians = np.column_stack(
        [np.median(compute_relative_scores(samples), axis=1) for samples in source_samples]
    )
    # Rescale each source's scores so that its own samples are at 1, and the others' at 0.
    own_medians = medians.diagonal()
    other_medians = (sum_in_order(medians, axis=1) - own_medians) / (len(scorers) - 1)
    coordinates = compute_relative_scores(names).T - other_medians
    coordinates /= np.maximum(own_medians - other_medians, 1e-6)
    distances = np.abs(coordinates - mix_weights).max(axis=1)
    selected_count = len(names) * _SELECTED_COUNT // _MERGED_SAMPLE_COUNT
    hybrids = [names[i] for i in np.argsort(distances, kind="stable")[:selected_count]]

    model = merged.copy(**_FINETUNE_SETTINGS)
    sampler = RandomSampler(generator.sample_permutation(len(hybrids)), merged.settings.seed)
    dataset = WordDataset(merged.encode_words(hybrids), sampler)
    model.create_trainer(dataset, thread_count).run_steps(model.settings.steps)
    merged.network.load_state_dict(model.network.get_state_dict())
