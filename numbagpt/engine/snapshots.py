"""Copies of the weights at selected training steps, for the explain page to replay."""

from numbagpt.arrays import Matrix
from numbagpt.engine.network import Network

# In thousandths of the run. They are dense at the start, where the weights change most.
_SCHEDULE = (0, 1, 2, 3, 5, 7, 10, 15, 20, 30, 40, 50, 75, 100, 150, 200, *range(300, 1001, 100))
_MAX_VALUE_COUNT = 2**22  # in all snapshots, so a large network gets fewer, or none


class Snapshots:
    def __init__(self, network: Network, step_count: int) -> None:
        self._network = network
        self._weights_by_step: dict[int, Matrix] = {}
        steps = sorted({permille * step_count // 1000 for permille in _SCHEDULE})
        count = min(_MAX_VALUE_COUNT // network.config.parameter_count, len(steps))
        indices = (index * (len(steps) - 1) // (count - 1) for index in range(count))
        self.steps = [steps[index] for index in indices] if count > 1 else []

    def capture(self, step: int) -> None:
        """Copy the network's current weights if `step` is in `steps`."""
        if step in self.steps:
            self._weights_by_step[step] = self._network.parameters.flat.copy()

    def build_networks(self) -> dict[int, Network]:
        """Return a network for each captured step. A resumed run lacks the earlier steps."""
        networks = {step: Network(self._network.config) for step in self._weights_by_step}
        for step, network in networks.items():
            network.parameters.flat[:] = self._weights_by_step[step]
        return networks
