"""P(a | .) = 1, P(b | a) = 1/2 and P(. | b) = 1, so the loss of "ab" is ln 2 / 3 = 0.23.

An unseen pair has the probability 0 and an infinite loss. So `NGram` uses smoothing by default:
it reserves some probability for unseen pairs. A longer context lowers the loss, until most
contexts are too rare to count.
"""

import math
from collections import Counter
from itertools import pairwise
from statistics import fmean


def count_bigrams(words):
    return Counter(pair for word in words for pair in pairwise(f".{word}."))


def compute_loss(counts, words):
    totals = Counter()
    for (previous, _), count in counts.items():
        totals[previous] += count
    pairs = (pair for word in words for pair in pairwise(f".{word}."))
    return fmean(-math.log(counts[pair] / totals[pair[0]]) for pair in pairs)
