"""Flax NNX networks and their published weights.

Images are float32 RGB in [0, 1], laid out as (batch, height, width, 3). Each network takes a
`dtype`, which is that of the operands of its matrix products. Sums, norms and outputs are always
float32.
"""
