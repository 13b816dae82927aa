"""A model's training record: counts, and losses in nats per predicted token. It has no words."""

from typing import NamedTuple

Curve = list[tuple[int, float]]  # (step count, loss)


class History(NamedTuple):
    """The field names are file keys."""

    training_words: int
    validation_words: int  # with cross-validation, these are also training words
    best_step: int  # of the saved weights
    validation_loss: float | None  # of the saved weights
    # The baselines are evaluated on the validation set, or else on the training set.
    uniform_loss: float
    bigram_loss: float
    training_curve: Curve  # each point is the mean since the previous one
    validation_curve: Curve
    fourgram_loss: float | None = None  # only on a validation set


class TextHistory(NamedTuple):
    """As `History`, but with losses in nats per character. The field names are file keys."""

    training_characters: int
    validation_characters: int
    best_step: int
    validation_loss: float | None
    uniform_loss: float  # of a uniform distribution over the tokens
    fourgram_loss: float | None  # of a character 4-gram, on the validation set
    training_curve: Curve
    validation_curve: Curve
