"""The kernels as Python objects. The engine takes token ids and arrays, and knows no strings."""
