"""Comparing with PyTorch."""

import numpy as np
import torch


def to_torch(x):
    return torch.tensor(np.asarray(x)).movedim(-1, 1)


def to_pixels(images):
    return to_torch(((images - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).astype(np.float32))


def assert_close(actual, expected, tolerance=1e-3):
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.shape == expected.shape
    error, scale = np.abs(actual - expected).max(), np.abs(expected).max()
    assert error <= tolerance * scale, f"the relative error is {error / scale:.1e}"
