"""A lock-free task scheduler for any number of threads.

Tasks are numbered, and form phases of equal size. Every thread iterates over all tasks in order.
The first to claim a task executes it, once the previous phase has finished.
"""

from typing import Any

from numba import types

from numbagpt.arrays import Int64Array
from numbagpt.kernels.compiler.jit import Emitter, Operand, inline, primitive
from numbagpt.kernels.structs.args import CLAIMED, FINISHED

MAX_SPIN_COUNT = 10_000  # some microseconds


def _get_counter_pointer(emitter: Emitter, counters: Operand, index: Operand) -> Any:
    return emitter.builder.gep(emitter.get_array(counters).data, [index.value])


@primitive(lambda *_: types.int64)
def _load_atomic(emitter: Emitter, counters: Operand, index: Operand) -> Any:
    return emitter.builder.load_atomic(_get_counter_pointer(emitter, counters, index), "acquire", 8)


@primitive(lambda *_: types.boolean)
def _compare_and_increment(
    emitter: Emitter, counters: Operand, index: Operand, expected: Operand
) -> Any:
    """Increment a counter if it still equals `expected`, and return whether it did."""
    incremented = emitter.builder.add(expected.value, expected.value.type(1))
    counter = _get_counter_pointer(emitter, counters, index)
    swap = emitter.builder.cmpxchg(counter, expected.value, incremented, "acq_rel", "acquire")
    return emitter.builder.extract_value(swap, 1)


@inline
def claim_task(counters: Int64Array, phase: int, index: int, phase_size: int) -> bool:
    """Return whether this thread now owns the task; False also after `MAX_SPIN_COUNT` spins."""
    task, spin_count = phase * phase_size + index, 0
    while _load_atomic(counters, CLAIMED) == task and spin_count < MAX_SPIN_COUNT:
        if _load_atomic(counters, FINISHED) >= phase * phase_size:
            return bool(_compare_and_increment(counters, CLAIMED, task))
        spin_count += 1
    return False


@inline
def finish_task(counters: Int64Array) -> None:
    while not _compare_and_increment(counters, FINISHED, _load_atomic(counters, FINISHED)):
        pass


@inline
def count_claimed_tasks(counters: Int64Array) -> int:
    return int(_load_atomic(counters, CLAIMED))
