"""An optimizer's state between kernel calls."""

from numbagpt.arrays import Matrix
from numbagpt.engine.config import ModelConfig, TrainingConfig
from numbagpt.engine.memory import allocate_matrix, round_up
from numbagpt.engine.parameters import Parameters
from numbagpt.kernels.structs import weights

ADAM_BETAS = weights.ADAM_BETA1, weights.ADAM_BETA2
ADAM_EPSILON = weights.ADAM_EPSILON
EXP_AVG, EXP_AVG_SQ = 0, 1  # set indices of `Optimizer.moments`


class Optimizer:
    """It updates `parameters` with the sum of the sets in `gradients`, one for each shard."""

    def __init__(self, parameters: Parameters, config: TrainingConfig) -> None:
        self._parameters = parameters
        self.moments = Parameters(parameters.config, set_count=2)
        self.gradients = Parameters(parameters.config, config.shard_count)
        is_muon = config.optimizer == "muon"
        ranges, matrices = self._split_for_muon() if is_muon else ([slice(None)], [])
        scratch_count = min(config.shard_count, len(matrices))
        self.struct = weights.OptimizerState(
            algorithm=weights.SGD if config.optimizer == "sgd" else weights.ADAM,
            ranges=list(map(self._create_range, ranges)),
            range_rate_factor=config.adam_rate_factor if is_muon else 1.0,
            muon_matrices=matrices,
            muon_scratch=[_allocate_muon_scratch(parameters.config) for _ in range(scratch_count)],
            weight_decay=config.weight_decay,
        )

    def _create_range(self, elements: slice) -> weights.ParameterRange:
        moments = self.moments.flat[:, elements]
        return weights.ParameterRange(
            self._parameters.flat[:, elements],
            moments[EXP_AVG:],
            moments[EXP_AVG_SQ:],
            self.gradients.flat[:, elements],
        )

    def _split_for_muon(self) -> tuple[list[slice], list[weights.MuonMatrix]]:
        """Return AdamW's ranges, and the layers' matrices, the largest first for load balance."""
        layout, config = self._parameters.layout, self._parameters.config
        ranges, matrices = [], []
        for name, spec in self._parameters.specs.items():
            row_count, column_count = config.resolve_shape(spec)
            if "W" not in spec.rows:
                # AdamW takes two registers at a time, so it gets an even number of rows.
                ranges.append(layout.get_row_range(name, range(round_up(row_count, 2))))
                continue
            matrix_rows = row_count // (len(spec.fused_names) or 1)
            for first in range(0, row_count, matrix_rows):
                elements = layout.get_row_range(name, range(first, first + matrix_rows))
                matrices.append(
                    weights.MuonMatrix(self._create_range(elements), matrix_rows, column_count)
                )
        return ranges, sorted(matrices, key=lambda each: -each.row_count * each.column_count)

    def get_state_dicts(self) -> dict[str, dict[str, Matrix]]:
        """Return views of the first and second moments under their names in a checkpoint."""
        return {
            "mean": self.moments.get_state_dict(EXP_AVG),
            "variance": self.moments.get_state_dict(EXP_AVG_SQ),
        }


def _allocate_muon_scratch(config: ModelConfig) -> weights.MuonScratch:
    """The operating system commits only the pages that a tall or a wide matrix covers."""
    sizes = 2 * [4 * config.width] + 4 * [config.width]
    return weights.MuonScratch(*(allocate_matrix((size, size), config.dtype) for size in sizes))
