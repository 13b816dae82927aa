"""A network: its config and its parameters."""

import hashlib
from collections.abc import Mapping

from numbagpt.arrays import Matrix
from numbagpt.engine.config import ModelConfig
from numbagpt.engine.kernel_loader import call_kernel
from numbagpt.engine.parameters import Parameters
from numbagpt.kernels.structs.base import Struct


class Network:
    """Its parameters are initially zero. `weights` has writable views of them by attribute."""

    def __init__(self, config: ModelConfig) -> None:
        self.config = config
        self.parameters = Parameters(config)
        self.weights = self.parameters.to_struct()

    def copy(self) -> Network:
        network = Network(self.config)
        network.parameters.flat[:] = self.parameters.flat
        return network

    def get_state_dict(self) -> dict[str, Matrix]:
        """Return writable views of the tensors under their names in the model file."""
        return self.parameters.get_state_dict()

    def load_state_dict(self, tensors: Mapping[str, Matrix]) -> None:
        for name, matrix in self.get_state_dict().items():
            matrix[:] = tensors[name]

    def compute_digest(self) -> str:
        """Return 16 hexadecimal digits that identify the weights."""
        content = b"".join(map(bytes, self.get_state_dict().values()))
        return hashlib.sha256(content).hexdigest()[:16]

    def get_kernel_name(self, entry_point: str) -> str:
        """Return the name of an entry point compiled for this network's dtype."""
        return f"{entry_point}-{self.config.dtype}"

    def call_kernel(self, entry_point: str, *arguments: Struct) -> int:
        return call_kernel(self.get_kernel_name(entry_point), *arguments)
