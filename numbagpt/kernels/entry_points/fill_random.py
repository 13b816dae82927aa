"""Random numbers for Python, from the generator that the kernels use."""

from numbagpt.kernels.compiler.jit import kernel
from numbagpt.kernels.runtime.pcg import next_uint64, sample_normal, shuffle
from numbagpt.kernels.structs.args import RandomFillArgs


@kernel
def fill_random(args: RandomFillArgs) -> int:
    bits, normals = args.bits, args.normals
    for i in range(len(bits)):
        bits[i] = next_uint64(args.generator, 0)
    for i in range(len(normals)):
        normals[i] = sample_normal(args.generator)
    shuffle(args.generator, args.permutation)
    return 0
