"""Adding letter case to a model that was trained on only one.

`A` starts as a copy of `a`. One offset vector, added to the `head` row of every letter of the rarer
case, makes those probable exactly where the list has them. Least squares finds it in closed form,
where gradient descent would need many more examples.
"""

from collections.abc import Sequence

import numpy as np

from numbagpt.data.word_format import get_character_class
from numbagpt.engine.scoring import compute_last_hidden_states
from numbagpt.recipes.least_squares import solve_ridge_regression
from numbagpt.word_language_model import WordLanguageModel

_LOGIT_MARGIN = 8.0  # of the correct case
_RIDGE_PENALTY = 0.1
_MAX_EXAMPLE_COUNT = 150


def fit_case_offset(model: WordLanguageModel, words: Sequence[str]) -> None:
    """Update the model's `head` in place."""
    characters = model.tokenizer.characters
    is_upper = np.array([c.isupper() for c in characters] + [False])
    is_lower = np.array([c.islower() for c in characters] + [False])
    # One word of each case pattern comes first, so that a rare `van der` is among the examples.
    patterns = {"".join(map(get_character_class, word)).rstrip("a"): word for word in words[:5000]}
    examples = list(dict.fromkeys([*patterns.values(), *words[:_MAX_EXAMPLE_COUNT]]))
    spans = model.encode_words(examples[:_MAX_EXAMPLE_COUNT])
    hidden_states, targets = compute_last_hidden_states(model.network, spans)
    is_rarer = min(is_upper, is_lower, key=lambda case: np.count_nonzero(case[targets]))
    if not is_rarer[targets].any():
        return
    is_cased = (is_upper | is_lower)[targets]
    labels = np.where(is_rarer[targets[is_cased]], 1.0, -1.0)
    [offset] = solve_ridge_regression(hidden_states[is_cased], labels[:, None], _RIDGE_PENALTY)
    model.network.weights.head[is_rarer] += _LOGIT_MARGIN * offset
