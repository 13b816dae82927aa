"""Byte pair encoding (BPE).

A tokenizer starts with the bytes 0 to 255. Its training repeatedly replaces the most frequent pair
of adjacent tokens with a new token: 256, 257 and so on. No merge crosses a word boundary.

On paper first: what are the first two merges of "aaabdaaabac"?
Predict: does the 200th merge shorten the text as much as the first?
"""

import numbagpt


def find_most_frequent_pair(sequences):
    """Return the most frequent pair of adjacent tokens within the lists `sequences`."""
    raise NotImplementedError


def merge_pair(tokens, pair, new_token):
    """Return the list `tokens` with each occurrence of `pair` replaced, from left to right."""
    raise NotImplementedError


def main():
    assert find_most_frequent_pair([[1, 2, 3], [2, 3], [1], [2], [1], [2]]) == (2, 3)
    assert merge_pair([1, 1, 1, 2, 1, 1], (1, 1), 9) == [9, 1, 2, 9]

    words = [f" {word}" for word in numbagpt.default_words()[:1000]]
    sequences = [list(word.encode()) for word in words]
    token_bytes, token_counts = [bytes([byte]) for byte in range(256)], [sum(map(len, sequences))]
    for new_token in range(256, 456):
        pair = find_most_frequent_pair(sequences)
        sequences = [merge_pair(tokens, pair, new_token) for tokens in sequences]
        token_bytes.append(token_bytes[pair[0]] + token_bytes[pair[1]])
        token_counts.append(sum(map(len, sequences)))
    print("first merges:", token_bytes[256:264], "\nlast merges:", token_bytes[-4:])
    print("tokens after 0, 50, 100, 150 and 200 merges:", token_counts[::50])
    assert b"".join(token_bytes[token] for token in sequences[0]).decode() == words[0]

    # Pairs of equal frequency may be merged in another order, so the counts differ slightly.
    text = "".join(words)
    model = numbagpt.train_text(text, vocab_size=457, steps=0, validation=0)
    assert abs(token_counts[-1] / len(model.encode(text)) - 1) < 0.02


if __name__ == "__main__":
    main()
    print("All checks passed.")
