"""LAPACK's triangular routines in place and without the GIL, which scipy's own wrappers hold.

Matrices are in C order and lower triangular, which LAPACK sees as upper triangular.
"""

from scipy.linalg.cython_blas cimport dtrmm
from scipy.linalg.cython_lapack cimport dlauum, dpotrf, dtrtri


def invert_factor(double[:, ::1] matrix):
    """Replace the lower triangle of a positive definite L L' by the inverse of L."""
    cdef int size = matrix.shape[0], fault = 0
    if size:
        with nogil:
            dpotrf("U", &size, &matrix[0, 0], &size, &fault)
            if not fault:
                dtrtri("U", "N", &size, &matrix[0, 0], &size, &fault)
    if fault:
        raise ArithmeticError("the matrix is not positive definite")


def square_factor(double[:, ::1] factor):
    """Replace a lower triangular W by the whole of W' W."""
    cdef int size = factor.shape[0], fault, top, i, j
    if size:
        with nogil:
            dlauum("U", &size, &factor[0, 0], &size, &fault)
            for top in range(0, size, 16):  # in strips, so that the transpose stays in the cache
                for j in range(top, size):
                    for i in range(top, min(top + 16, j)):
                        factor[i, j] = factor[j, i]


def subtract_scaled(const double[:, ::1] matrix, const double[::1] scale, const long[::1] place, double[:, ::1] into):
    """Subtract diag(scale) M diag(scale), for a symmetric M, from the lower triangle of `into` at the given places."""
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(matrix.shape[0]):
            for j in range(matrix.shape[0]):
                if place[j] <= place[i]:
                    into[place[i], place[j]] -= scale[i] * scale[j] * matrix[i, j]


def multiply_by_factor(const double[:, ::1] factor, double[:, ::1] matrix):
    """Replace a matrix M by W M, for a lower triangular W."""
    cdef int rows = matrix.shape[0], columns = matrix.shape[1]
    cdef double one = 1
    if rows and columns:
        with nogil:
            dtrmm("R", "U", "N", "N", &columns, &rows, &one, <double*>&factor[0, 0], &rows, &matrix[0, 0], &columns)
