"""Fault injection and fuzzing: kill training at random times, and parse corrupt files.

`make faults` runs it. Each trial has its own seed. A failed trial's files are kept in
`build/faults/`.
"""
