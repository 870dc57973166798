"""Failures that are not bugs. Each message names the file, the place and the remedy, and no person-level value."""

WARNING = "Warning: "
"""Marks a note that the results may not answer the study as it was meant. It is shown even under --quiet."""


class RxvigilError(Exception):
    exit_code: int


class StudyError(RxvigilError):
    """The call or the study file is wrong."""

    exit_code = 2


class DataError(RxvigilError):
    """The data cannot answer the study."""

    exit_code = 3


class BusyError(RxvigilError):
    """Another run holds the output folder."""

    exit_code = 75
