"""Flax NNX networks and their published weights.

Images are float RGB in [0, 1], laid out as (batch, height, width, 3); integers raise `TypeError`.
Each `load` takes a `dtype`, that of the operands of the network's products, and a `folder` that is
searched before any download (see `hub.fetch`). Sums, norms and outputs are always float32.
"""
