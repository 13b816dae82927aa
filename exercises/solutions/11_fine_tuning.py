"""Thirty names are enough to learn a suffix, but not the general structure of names.

The fine-tuned model has learned both. The cost is catastrophic forgetting: its loss on the
pretraining data increases. Halfway between the two, most of the gain remains at less of that cost.
"""

import numbagpt


def fine_tune(pretrained, words, options):
    return numbagpt.train(words, start=pretrained, **options)


def interpolate_models(first, second, fraction):
    weights = second.weights
    return first.with_weights(
        {
            name: (1 - fraction) * weight + fraction * weights[name]
            for name, weight in first.weights.items()
        }
    )
