"""Training recipes: hyperparameters for a dataset, and initial weights."""
