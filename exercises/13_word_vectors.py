"""Word vectors.

With a large enough vocabulary, each word is one token, and its row of the embedding matrix `wte`
is a word vector. Train on generated sentences, and find each word's nearest neighbors by cosine
similarity: a · b / (|a| |b|).

Predict: which words are nearest to "cat"? No sentence contains two animals.
Afterwards, try `numbagpt.default_text()` with `vocab_size=2048`, and " king".
"""

import random

import numpy as np

import numbagpt

ANIMALS, PEOPLE = ["cat", "dog", "horse", "goat"], ["king", "queen", "baker", "poet"]
FOODS, DOCUMENTS = ["bread", "apple", "carrot", "cheese"], ["letter", "book", "poem", "map"]


def find_nearest_neighbors(embeddings, token, count):
    """Return the ids of the `count` other rows most similar to row `token`, the nearest first."""
    raise NotImplementedError


def generate_text():
    choose = random.Random(1).choice
    rules = [
        (ANIMALS, ["eats", "smells"], FOODS, ["outside", "greedily"]),
        (PEOPLE, ["reads", "writes"], DOCUMENTS, ["indoors", "carefully"]),
    ]
    return "".join(" the {} {} the {} {}.".format(*map(choose, choose(rules))) for _ in range(2000))


def main():
    embeddings = np.array([[1.0, 0.0], [1.0, 1.0], [9.0, 1.0], [-1.0, 0.0]])
    assert list(find_nearest_neighbors(embeddings, 0, 2)) == [2, 1]

    options = {"width": 16, "layers": 1, "heads": 2, "context": 16, "batch": 16, "steps": 600}
    options |= {"optimizer": "adam", "learning_rate": 0.03, "weight_decay": 0.5, "dropout": 0}
    model = numbagpt.train_text(generate_text(), vocab_size=400, validation=0, **options)
    for group in ANIMALS, PEOPLE, FOODS, DOCUMENTS:
        [token] = model.encode(f" {group[0]}")
        neighbors = find_nearest_neighbors(model.weights["wte"], token, 3)
        words = [model.decode([neighbor]).strip() for neighbor in neighbors]
        print(f"{group[0]}:", *words)
        assert words[0] in group[1:]


if __name__ == "__main__":
    main()
    print("All checks passed.")
