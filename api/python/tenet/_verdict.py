"""What a proof, a validation or a comparison comes to."""

from enum import StrEnum


class Verdict(StrEnum):
    """From best to worst."""

    PROVED = "proved"
    BOUNDED = "bounded"
    UNKNOWN = "unknown"
    VACUOUS = "vacuous"
    REFUTED = "refuted"
