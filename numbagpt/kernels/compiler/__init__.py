"""All use of Numba's internals: compile options, custom types and the build."""
