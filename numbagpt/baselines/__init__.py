"""Count-based models, against which a network's loss is read."""
