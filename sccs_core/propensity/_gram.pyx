"""The one step of the score's regression that costs more than a pass over the covariates."""

import numpy as np


def weighted_gram(const int[::1] starts, const int[::1] columns, const double[::1] values,
                  const double[::1] weights, Py_ssize_t width):
    """The lower triangle of X' diag(weights) X, for X in compressed rows with rising columns."""
    gram = np.zeros((width, width))
    cdef double[:, ::1] cells = gram
    cdef double *line
    cdef double scaled
    cdef Py_ssize_t row, first, outer, inner
    with nogil:
        for row in range(weights.shape[0]):
            if weights[row] == 0:
                continue
            first = starts[row]
            for outer in range(first, starts[row + 1]):
                scaled = weights[row] * values[outer]
                line = &cells[columns[outer], 0]
                for inner in range(first, outer + 1):
                    line[columns[inner]] += scaled * values[inner]
    return gram
