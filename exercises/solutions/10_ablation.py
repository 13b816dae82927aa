"""Removal after training costs more: retraining lets the other components compensate.

Without attention and position embeddings, the network's only input is the last token. So it
cannot outperform a bigram model, which is a table of token pairs.
"""


def remove_components(model, components):
    tensor_names = {"positions": "wpe", "attention": "layers.0.out", "mlp": "layers.0.down"}
    names = [tensor_names[component] for component in components]
    return model.with_weights({name: 0 * model.weights[name] for name in names})
