"""With Z = aa, the text is ZabdZabac. Then Za and ab both occur twice, and either may be next.

Each merge saves as many tokens as its pair has occurrences, so later merges save less. Yet every
token adds a row to two weight matrices: the vocabulary size is a trade-off.
"""

from collections import Counter
from itertools import pairwise


def find_most_frequent_pair(sequences):
    counts = Counter(pair for tokens in sequences for pair in pairwise(tokens))
    return max(counts, key=counts.get)


def merge_pair(tokens, pair, new_token):
    merged = []
    for token in tokens:
        if merged and (merged[-1], token) == pair:
            merged[-1] = new_token
        else:
            merged.append(token)
    return merged
