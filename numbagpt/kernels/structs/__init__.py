"""The kernels' arguments: structs of NumPy arrays and scalars. They import without Numba.

Shapes are written with these letters:

    W  embedding dimension (width)    V  vocabulary size, with BOS as the last token
    H  attention heads                C  context length
    T  tokens in a workspace, with its sequences packed end to end
    P  rows of the position table: C, or 0 with ALiBi
    S  1 with token shift, or else 0
"""
