"""The progress of the search for one prompt, and when it stops."""

from collections import Counter

from numbagpt.engine.sharding import (
    MULTIPLY_ADDS_PER_CALL,
    TYPICAL_SEQUENCE_LENGTH,
    estimate_sequence_count,
)
from numbagpt.word_language_model import WordLanguageModel

# The search stops after about this much work without a new name. It counts candidates and not
# seconds, so that a seed gives the same names on every machine.
_MULTIPLY_ADD_BUDGET = 150 * MULTIPLY_ADDS_PER_CALL
_MAX_ATTEMPTS = 1_000_000
_NAMES_PER_FULL_REFILL = 20
_MAX_BLOCKS_PER_BATCH = 4


class SearchBudget:
    """A token bucket of attempts, which each name found refills by `attempts_per_name`."""

    def __init__(self, model: WordLanguageModel, target_count: int) -> None:
        self.target_count, config = target_count, model.config
        min_length = model.word_format.shortest + 1 if model.word_format else 0
        length = max(min_length, TYPICAL_SEQUENCE_LENGTH)
        block_size = estimate_sequence_count(config, 2 * MULTIPLY_ADDS_PER_CALL, length)
        self.block_size = min(max(block_size, 96), 8192)
        capacity = estimate_sequence_count(config, _MULTIPLY_ADD_BUDGET, length)
        self._capacity = self._remaining_attempts = min(capacity, _MAX_ATTEMPTS)
        self.attempts_per_name = self._capacity // _NAMES_PER_FULL_REFILL
        self.found_count = self._attempt_count = self._block_names = self._block_attempts = 0
        self.rejection_counts = Counter[str]()
        self.is_exhaustive = False  # every possible name has been enumerated

    def should_continue(self) -> bool:
        return self.found_count < self.target_count and self._remaining_attempts > 0

    def record_batch(self, name_count: int, attempt_count: int) -> None:
        self.found_count += name_count
        self._attempt_count += attempt_count
        self._block_names += name_count
        self._block_attempts += attempt_count
        # Only after whole blocks, so that the batch sizes do not affect the result.
        if self._block_attempts >= self.block_size:
            change = self._block_names * self.attempts_per_name - self._block_attempts
            self._remaining_attempts = min(self._remaining_attempts + change, self._capacity)
            self._block_names = self._block_attempts = 0

    def record_filter(self, reason: str, candidates: list[str], accepted: list[str]) -> list[str]:
        """Count the candidates that a filter rejected, and return `accepted`."""
        self.rejection_counts[reason] += len(candidates) - len(accepted)
        return accepted

    def get_next_batch_size(self) -> int:
        """Return the number of samples that probably completes the search, up to a block's end."""
        missing_count = self.target_count - self.found_count
        estimate = missing_count * (self._attempt_count + 1) // (self.found_count + 1)
        # Lanes idle while a batch's last samples finish, so a long search takes several blocks.
        block_count = min(1 + self.found_count // (2 * self.block_size), _MAX_BLOCKS_PER_BATCH)
        limit = block_count * self.block_size - self._attempt_count % self.block_size
        return min(estimate + estimate // 8 + 1, limit)

    def get_node_budget(self) -> int:
        """Return the number of prefixes that the best-first search may expand."""
        return 2 * self._capacity + self.found_count * self.attempts_per_name

    def format_failure_message(self, prefix: str) -> str:
        message = f"Found only {self.found_count} of {self.target_count} names"
        message += f" for {prefix!r}." if prefix else "."
        if self.is_exhaustive:
            message += " There are no others."
        for reason, count in (+self.rejection_counts).most_common(1):
            total = self.rejection_counts.total()
            message += f" Most rejections, {count:,} of {total:,}, were for {reason}."
        return message
