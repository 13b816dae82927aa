"""The corpus and the training of the pretrained model, which short lists fine-tune."""
