"""The pretrained model that ships with the package. `credits.md` lists its corpus."""
