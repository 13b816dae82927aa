"""Training data: text input, word lists, datasets, samplers and validation splits."""
