"""Linear layers without bias. A column of x is a token, so one GEMM serves all tokens."""

from numbagpt.arrays import Matrix
from numbagpt.kernels.compiler.jit import inline, kernel
from numbagpt.kernels.simd.gemm import gemm, transpose
from numbagpt.kernels.structs.activations import OVERWRITE, Workspace


@inline
def linear_forward(y: Matrix, weight: Matrix, x: Matrix, token_count: int) -> None:
    """y = weight·x, with y (out, T), weight (out, in) and x (in, T)."""
    gemm(y, weight, x, len(x), token_count, OVERWRITE)


@kernel
def linear_backward(
    dx: Matrix, dweight: Matrix, dy: Matrix, weight: Matrix, x: Matrix, workspace: Workspace
) -> None:
    """dweight = dy·xᵀ, and dx = weightᵀ·dy."""
    token_count, x_transposed = workspace.token_count, workspace.transposed
    transpose(x_transposed, x, len(x), token_count)
    gemm(dweight, dy, x_transposed, token_count, len(x), workspace.gradient_mode)
    gemm(dx, weight.T, dy, len(dy), token_count, OVERWRITE)
