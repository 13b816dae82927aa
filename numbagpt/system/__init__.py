"""Operating-system services: atomic writes, file locks, signals and threads."""
