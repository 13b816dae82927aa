"""What the entry points need besides arithmetic: batches, threads and random numbers."""
