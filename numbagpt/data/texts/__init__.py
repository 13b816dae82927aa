"""Running text: reading it, and the default text."""
