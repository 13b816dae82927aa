"""The network. `network.py` composes the operations that the other modules define."""
