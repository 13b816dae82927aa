"""Ablation.

An ablation removes a component to measure its contribution. You can remove it from a trained
model, or train a model without it. Attention adds `out @ attended` to the residual stream, the MLP
adds `down @ active`, and the position embeddings are `wpe`.

Predict: which method raises the loss more? Which model can be no better than a bigram?
"""

import numbagpt


def remove_components(model, components):
    """Return a copy in which each of `components` ("positions", "attention", "mlp") adds 0.

    The model has one layer. Print `model.weights.keys()`, and use `model.with_weights`.
    """
    raise NotImplementedError


def main():
    words = numbagpt.default_words()
    training_words, validation_words = words[1::2], words[::20]
    options = {"preset": "reference", "batch": 16, "steps": 2000}
    model = numbagpt.train(training_words, **options)
    full_loss = model.loss(validation_words)
    trace = remove_components(model, ["attention", "mlp"]).trace("emma")
    assert (trace["layers.0.output"] == trace["layers.0.input"]).all()

    bigram_loss = numbagpt.NGram(training_words, 2).loss(validation_words)
    print(f"full model: {full_loss:.2f}, bigram: {bigram_loss:.2f}")
    for components in ["positions"], ["attention"], ["mlp"], ["positions", "attention"]:
        loss = remove_components(model, components).loss(validation_words)
        retrained = numbagpt.train(training_words, without=components, **options)
        retrained_loss = retrained.loss(validation_words)
        print(f"without {' and '.join(components)}: {loss:.2f}, retrained {retrained_loss:.2f}")
        assert full_loss < retrained_loss < loss
    assert abs(retrained_loss - bigram_loss) < 0.03


if __name__ == "__main__":
    main()
    print("All checks passed.")
