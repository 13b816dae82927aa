"""The functions that Python calls. Each is in the module of its name, and takes structs."""
