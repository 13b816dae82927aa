"""The first letter is the least predictable. After "m", a vowel is almost certain.

A loss can be read in the same way: e to the loss is the perplexity on a list.
"""

import math


def compute_entropy(probabilities):
    return -sum(p * math.log(p) for p in probabilities if p > 0)


def compute_perplexity(probabilities):
    return math.exp(compute_entropy(probabilities))
