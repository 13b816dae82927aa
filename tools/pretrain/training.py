"""Pretraining: one network learns every group of the corpus, conditioned on its style token.

The style token replaces BOS as the first input. A fine-tuned model therefore stores its style in
BOS's row of `wte`, and has the same architecture as any other model.
"""

import math
import time
from collections.abc import Sequence

import click
import numpy as np

from numbagpt.data.samplers import RandomSampler
from numbagpt.data.word_dataset import WordDataset
from numbagpt.engine.rng import Generator
from numbagpt.engine.spans import TokenSpans
from numbagpt.recipes.initialization import create_random_model
from numbagpt.settings import Settings
from numbagpt.tokenizers.char import CharTokenizer
from numbagpt.word_language_model import WordLanguageModel

SETTINGS = Settings(
    preset="best",
    width=96,
    layers=6,
    heads=8,
    context=32,
    batch=256,
    steps=16_000,  # eight epochs
    warmup_steps=300,
    learning_rate=0.015,
    dropout=0.03,
    weight_decay=0.03,
    precision="float32",
    seed=1,
    optimizer="muon",
)
FIRST_STYLE_CODE_POINT = 0xF0000  # style tokens are private-use characters, which sort last
_NEUTRAL_FRACTION = 0.1  # of the samples use one extra style, for lists that match no group
_LOG_COUNT = 20
# RMSNorm follows the embeddings, so their scale only sets how fast fine-tuning changes them.
_EMBEDDING_SCALE = 0.25


def pretrain_model(
    groups: Sequence[Sequence[str]], thread_count: int, settings: Settings = SETTINGS
) -> WordLanguageModel:
    """Return a model whose vocabulary includes the style tokens. Words must be in lower case."""
    rows: list[str] = []
    weights: list[float] = []
    neutral_index = len(groups)
    for group_index, words in enumerate(groups):
        weight = 1 / math.sqrt(math.sqrt(len(words)))  # oversamples small groups
        for style_index, fraction in (
            (group_index, 1 - _NEUTRAL_FRACTION),
            (neutral_index, _NEUTRAL_FRACTION),
        ):
            rows += (chr(FIRST_STYLE_CODE_POINT + style_index) + word for word in words)
            weights += [weight * fraction] * len(words)
    generator = Generator(settings.seed)
    model = create_random_model(CharTokenizer.from_texts(rows), settings, generator)
    first_epoch = generator.sample_permutation(len(rows))
    sampler = RandomSampler(first_epoch, settings.seed, np.array(weights))

    # Each row encodes as `style w o r d BOS`. The style is only an input, never a target.
    encoded = model.encode_words(rows)
    spans = TokenSpans(
        encoded.tokens, encoded.starts + 1, encoded.lengths - 1, has_start_token=True
    )
    trainer = model.create_trainer(WordDataset(spans, sampler), thread_count)
    start_time = time.monotonic()
    for log_index in range(1, _LOG_COUNT + 1):
        loss = trainer.run_steps(settings.steps * log_index // _LOG_COUNT - trainer.step).mean()
        seconds = time.monotonic() - start_time
        click.echo(f"Step {trainer.step:6,}: loss {loss:.4f} after {seconds:.0f} s")
    model.network.weights.wte[:] *= _EMBEDDING_SCALE
    model.network.weights.wpe[:] *= _EMBEDDING_SCALE
    return model
