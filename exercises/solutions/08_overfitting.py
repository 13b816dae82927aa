"""The model overfits: it memorizes the training set, and becomes confidently wrong on other names.

Only a validation set reveals this. Selecting the step by its loss is called early stopping, and
`train` does that unless you pass `keep="last"`.
"""

import random


def split_words(words, count):
    sample = random.Random(1).sample(sorted(set(words)), 2 * count)
    return sample[:count], sample[count:]


def select_step_count(training_losses, validation_losses):
    return min(validation_losses, key=validation_losses.get)
