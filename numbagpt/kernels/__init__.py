"""The `@njit` kernels. Start reading at `gpt/network.py`, and then at `entry_points/train.py`.

    entry_points/  what Python calls: train, score, sample, stream, fill_random
    decoding/      multinomial sampling, constraints, the caches, and a one-token forward pass
    optim/         the optimizers
    gpt/           the network: each operation beside its backward pass
    runtime/       sequence packing, sharding, the task scheduler and the random generator
    attention/     attention's three matrix products, in two layouts of the score matrix
    simd/          tiles of vector registers, GEMM, GEMV, exp and log
    compiler/      all use of Numba's internals, and the build
    structs/       the kernels' arguments

A warm start imports only `structs/` and `compiler/target.py`. Everything else needs Numba.
"""
