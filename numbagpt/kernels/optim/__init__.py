"""The optimizers. Each updates a part of the parameters, so that threads can share a step."""
