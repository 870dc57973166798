"""Cyclic coordinate descent on a quadratic model of the loss, under the exact prior, for every lane at once.

    minimise  gradient' d + d' K d / 2 + penalty(beta + d),    K = root R root,  root = sqrt(curvature)

R is a sparse correlation matrix that the lanes share. A block is one tree of the prior (a class, its drugs, their
outcomes). Its Hessian is diagonal plus the tree's, so one pass up the tree and one down give its Newton step.
"""

import numpy as np

from libc.math cimport copysign, fabs

cdef extern from "lanes.h":
    enum: LANE_COUNT

cdef extern from *:
    """
    DISPATCHED static double update_block(void *, Py_ssize_t);
    """

cdef double STIFFEST = 1e4
cdef Py_ssize_t MOST_SWEEPS = 100


cdef class Descent:
    cdef const long[::1] block_bounds, node_bounds, leaves, neighbour_bounds, neighbour
    cdef const double[::1] block_variance, node_variance, leaf_variance, rate, correlation, crowding
    cdef const double[:, ::1] start, gradient, root, pinned
    cdef double[:, ::1] beta, moved, leaf_precision, leaf_pull, node_precision, node_pull


def descend(prior, curvature, crowding, start, gradient, diagonal, pinned, double tolerance):
    """The minimum, to within `tolerance`. `pinned` is added to the diagonal alone, to hold coefficients still."""
    cdef Descent self = Descent()
    tree = prior.tree
    self.block_bounds, self.node_bounds, self.leaves = tree.block_bounds, tree.node_bounds, tree.leaves
    self.block_variance, self.node_variance = prior.block_variance, prior.node_variance
    self.leaf_variance, self.rate = prior.leaf_variance, prior.rate
    self.neighbour_bounds, self.neighbour = curvature.bounds, curvature.neighbour
    self.correlation, self.crowding = curvature.correlation, crowding
    self.start, self.gradient, self.root, self.pinned = start, gradient, np.sqrt(diagonal), pinned
    self.beta, self.moved = start.copy(), np.zeros_like(start)
    self.leaf_precision, self.leaf_pull, self.node_precision, self.node_pull = np.empty((4, tree.widest, start.shape[1]))

    cdef Py_ssize_t blocks = self.block_variance.shape[0], sweep, i, busy, kept
    cdef Py_ssize_t allowance = 50_000 + MOST_SWEEPS * blocks
    cdef long[::1] queue = np.empty(blocks, np.int64)
    with nogil:
        for sweep in range(MOST_SWEEPS):
            for i in range(blocks):
                queue[i] = i
            busy, kept = blocks, -1
            # Drugs that are nearly always taken together settle slowly, so they get further sweeps to themselves.
            while busy and allowance > 0:
                allowance -= busy
                kept, busy = busy, 0
                for i in range(kept):
                    if update_block(<void*>self, queue[i]) > tolerance:
                        queue[busy] = queue[i]
                        busy += 1
                if kept == blocks and not busy:
                    allowance = 0
            if allowance <= 0:
                break
    return np.asarray(self.beta)


cdef double update_block "update_block" (void* descent, Py_ssize_t block) noexcept nogil:
    if (<Descent>descent).beta.shape[1] == 1:
        return update_lanes(<Descent>descent, block, 1)
    return update_lanes(<Descent>descent, block, LANE_COUNT)


cdef inline double update_lanes(Descent self, Py_ssize_t block, Py_ssize_t width) noexcept nogil:
    """Take a block's step, and give how far that says the block may still be from the minimum."""
    cdef double[LANE_COUNT] slope, precision, pull, class_precision, class_pull, centre, worst
    cdef Py_ssize_t first_node = self.block_bounds[block], first_leaf = self.node_bounds[first_node]
    cdef Py_ssize_t node, leaf, j, k, lane, n, m
    cdef double u, w, h, z, r, kept, new, spread, largest = 0
    cdef const double* other
    for lane in range(width):
        class_precision[lane] = class_pull[lane] = worst[lane] = 0

    # Up: what the data say of each drug, and so of the class, as a precision and a precision times a mean.
    for node in range(first_node, self.block_bounds[block + 1]):
        n, u, w = node - first_node, self.leaf_variance[node], self.node_variance[node]
        for lane in range(width):
            precision[lane] = pull[lane] = 0
        for leaf in range(self.node_bounds[node], self.node_bounds[node + 1]):
            m, j = leaf - first_leaf, self.leaves[leaf]
            for lane in range(width):
                slope[lane] = self.moved[j, lane]
            for k in range(self.neighbour_bounds[j], self.neighbour_bounds[j + 1]):
                other, r = &self.moved[self.neighbour[k], 0], self.correlation[k]
                for lane in range(width):
                    slope[lane] += r * other[lane]
            for lane in range(width):
                h = self.crowding[j] * self.root[j, lane] ** 2 + self.pinned[j, lane]
                z = h * self.beta[j, lane] - self.gradient[j, lane] - self.root[j, lane] * slope[lane]
                self.leaf_precision[m, lane], self.leaf_pull[m, lane] = h, z
                kept = 1 / (1 + u * h)
                precision[lane] += kept * h
                pull[lane] += kept * z
        r = self.rate[node]
        for lane in range(width):
            pull[lane] = copysign(max(fabs(pull[lane]) - r, 0.0), pull[lane])
            kept = 1 / (1 + w * precision[lane])
            self.node_precision[n, lane], self.node_pull[n, lane] = kept, pull[lane]
            class_precision[lane] += kept * precision[lane]
            class_pull[lane] += kept * pull[lane]

    # Down: the class effect, each drug's given it, and each outcome's given the drug's.
    r = self.block_variance[block]
    for lane in range(width):
        class_pull[lane] *= r / (1 + r * class_precision[lane])
    for node in range(first_node, self.block_bounds[block + 1]):
        n, u, w = node - first_node, self.leaf_variance[node], self.node_variance[node]
        spread = self.block_variance[block] + w + u
        for lane in range(width):
            centre[lane] = (class_pull[lane] + w * self.node_pull[n, lane]) * self.node_precision[n, lane]
        for leaf in range(self.node_bounds[node], self.node_bounds[node + 1]):
            m, j = leaf - first_leaf, self.leaves[leaf]
            if self.neighbour_bounds[j] == self.neighbour_bounds[j + 1]:
                r = 0
            else:
                r = 1
            for lane in range(width):
                h = self.leaf_precision[m, lane]
                new = (centre[lane] + u * self.leaf_pull[m, lane]) / (1 + u * h)
                # Along a ridge only the prior pulls, so a step understates the distance by the data's weight over its.
                worst[lane] = max(worst[lane], r * fabs(new - self.beta[j, lane]) * min(1 + h * spread, STIFFEST))
                self.beta[j, lane] = new
                self.moved[j, lane] = self.root[j, lane] * (new - self.start[j, lane])
    for lane in range(width):
        largest = max(largest, worst[lane])
    return largest
