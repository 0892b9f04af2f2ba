"""Random numbers from a key and each element's position, the same on every back end. Use each key once."""

from ._native import key, normal, permutation, randint, split, uniform

__all__ = ["key", "normal", "permutation", "randint", "split", "uniform"]
