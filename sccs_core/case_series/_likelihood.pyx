"""Passes over a timeline for the conditional Poisson loss and its derivatives.

    loss = sum over strata of weight * (events * log(mean rate over its days) - sum of log rates at its events)

A window is an indicator, so the rate changes by one factor at each boundary, and a running sum of rate * length gives
any window's share of its stratum by one subtraction. Nothing is kept from one stratum to the next.
"""

import numpy as np

cimport cython
from libc.math cimport log

cdef extern from "lanes.h" nogil:
    ctypedef float lanes
    enum: LANE_COUNT
    void add_logs(double* total, const lanes* weight, const lanes* x)

cdef extern from *:
    """
    DISPATCHED static void slopes_in_lanes(void *, void *, void *, void *, void *, double *, Py_ssize_t, Py_ssize_t);
    DISPATCHED static void add_pairs(Py_ssize_t, int *, double *, double *, double *, double, double *, Py_ssize_t);
    """

ctypedef fused number:
    lanes
    double

LANES = LANE_COUNT


def aligned_zeros(shape, dtype):
    """Rows that start on a cache line, so that no load of sixteen lanes straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    return raw[-raw.ctypes.data % 64:][:size].view(dtype).reshape(shape)


cdef void* address(array) except NULL:
    return <void*><size_t>array.ctypes.data


cdef class Passes:
    cdef const long[::1] boundary_bounds, run_bounds, event_runs, event_strata
    cdef const int[::1] change, day, column, opens, closes
    cdef const float[::1] stratum_events, length, events
    cdef const double[::1] days
    cdef const unsigned char[::1] repeats
    cdef Py_ssize_t columns, longest

    def __init__(self, timeline):
        self.stratum_events, self.days = timeline.stratum_events, timeline.days
        self.boundary_bounds, self.run_bounds = timeline.boundary_bounds, timeline.run_bounds
        self.change, self.day, self.length = timeline.change, timeline.day, timeline.length
        self.column, self.opens, self.closes = timeline.column, timeline.opens, timeline.closes
        self.events, self.repeats = timeline.events, timeline.repeats
        self.columns, self.longest = timeline.columns, np.diff(timeline.boundary_bounds).max(initial=1)
        self.event_runs = event_runs = np.flatnonzero(timeline.events > 0)
        per_stratum = np.diff(np.searchsorted(event_runs, timeline.run_bounds))
        self.event_strata = np.repeat(np.arange(len(per_stratum)), per_stratum)

    cdef factors(self, beta, dtype):
        """What each kind of boundary multiplies the rate by."""
        table = aligned_zeros((2 * self.columns + 1, *beta.shape[1:]), dtype)
        table[:-1:2] = beta
        table[1::2] = -beta
        return np.exp(table, out=table)

    def event_counts(self, const float[:, ::1] weights):
        """Each column's weighted events by lane, which give the loss's second term."""
        cdef double[:, ::1] counts = np.zeros((self.columns, weights.shape[1]))
        cdef Py_ssize_t i, lane
        cdef double* row
        cdef const float* weight
        cdef float events
        with nogil:
            for i in range(self.event_runs.shape[0]):
                row, events = &counts[self.column[self.event_runs[i]], 0], self.events[self.event_runs[i]]
                weight = &weights[self.event_strata[i], 0]
                for lane in range(weights.shape[1]):
                    row[lane] += events * weight[lane]
        return np.asarray(counts)

    def slopes(self, beta, weights, Py_ssize_t first, Py_ssize_t stop):
        """By lane, over some strata: the loss's first term, its gradient and its Hessian's diagonal.

        `weights` is strata by lanes. Sixteen lanes run in single precision, and a lane alone in double.
        """
        cdef bint alone = weights.shape[1] == 1
        width, dtype = (1, np.float64) if alone else (LANE_COUNT, np.float32)
        if weights.shape[1] != width:
            raise ValueError(f"there are 1 or {LANE_COUNT} lanes, not {weights.shape[1]}")
        arrays = (
            self.factors(beta, dtype), np.ascontiguousarray(weights[first:stop], dtype),
            aligned_zeros((self.longest, width), dtype), aligned_zeros((self.columns, 2, width), dtype),
        )
        cdef void* factors = address(arrays[0])
        cdef void* weight = address(arrays[1])
        cdef void* running = address(arrays[2])
        cdef void* sums = address(arrays[3])
        cdef double[::1] loss = np.zeros(width)
        with nogil:
            if alone:
                add_slopes(
                    self, <double*>factors, <double*>weight, <double*>running, <double*>sums, &loss[0], first, stop
                )
            else:
                slopes_in_lanes(<void*>self, factors, weight, running, sums, &loss[0], first, stop)
        return np.asarray(loss), arrays[3][:, 0], arrays[3][:, 1]

    def add_information(self, beta, const float[::1] weights, int low, int high, double[:, ::1] into):
        """Add the Hessian of columns `low` to `high` - 1 to the lower triangle of `into`."""
        cdef double[::1] factors = self.factors(beta, np.float64), running = np.empty(self.longest)
        cdef double[:, ::1] edges = np.empty((3, self.longest))
        cdef int[::1] slot = np.empty(self.longest, np.int32)
        cdef Py_ssize_t s, r, kept
        cdef double weight, scale
        with nogil:
            for s in range(self.days.shape[0]):
                weight = weights[s] * self.stratum_events[s]
                if weight == 0:
                    continue
                scale, kept = 1 / accumulate(self, s, &factors[0], &running[0]), 0
                for r in range(self.run_bounds[s], self.run_bounds[s + 1]):
                    edges[0, kept], edges[1, kept] = scale * running[self.opens[r]], scale * running[self.closes[r]]
                    slot[kept] = self.column[r] - low
                    kept += (low <= self.column[r]) & (self.column[r] < high)
                if kept:
                    add_pairs(kept, &slot[0], &edges[0, 0], &edges[1, 0], &edges[2, 0], weight, &into[0, 0], into.shape[1])

    def covariances(self, beta, const float[::1] weights, const double[:, ::1] basis):
        """The Hessian between every column and real-valued ones, which are the last columns times `basis`."""
        cdef Py_ssize_t width = basis.shape[1], first_level = self.columns - basis.shape[0], s, r, i, k, level
        cdef double[::1] factors = self.factors(beta, np.float64), running = np.empty(self.longest + 1)
        cdef double[::1] value = np.empty(width)
        cdef double[:, ::1] moment = np.zeros((self.longest + 1, width)), found = np.zeros((self.columns, width))
        cdef double weight, total, mass, share, sign
        cdef Py_ssize_t base, size
        with nogil:
            for s in range(self.days.shape[0]):
                weight = weights[s] * self.stratum_events[s]
                if weight == 0:
                    continue
                base, size = self.boundary_bounds[s], self.boundary_bounds[s + 1] - self.boundary_bounds[s]
                total = running[size] = accumulate(self, s, &factors[0], &running[0])
                value[:] = 0
                for i in range(size):
                    level, mass = self.change[base + i] // 2 - first_level, running[i + 1] - running[i]
                    if 0 <= level < basis.shape[0]:
                        sign = 1 - 2 * (self.change[base + i] % 2)
                        for k in range(width):
                            value[k] += sign * basis[level, k]
                    for k in range(width):
                        moment[i + 1, k] = moment[i, k] + mass * value[k]
                weight /= total
                for r in range(self.run_bounds[s], self.run_bounds[s + 1]):
                    share = (running[self.closes[r]] - running[self.opens[r]]) / total
                    for k in range(width):
                        found[self.column[r], k] += weight * (
                            moment[self.closes[r], k] - moment[self.opens[r], k] - share * moment[size, k]
                        )
        return np.asarray(found)

    def expected_by_day(self, beta, int first_day, int last_day):
        """The events that the model expects on each calendar day."""
        cdef double[::1] factors = self.factors(beta, np.float64), running = np.empty(self.longest)
        cdef double[::1] steps = np.zeros(last_day + 2 - first_day)
        cdef Py_ssize_t s, i, base
        cdef double scale, daily
        with nogil:
            for s in range(self.days.shape[0]):
                scale = self.stratum_events[s] / accumulate(self, s, &factors[0], &running[0])
                base = self.boundary_bounds[s]
                for i in range(base, self.boundary_bounds[s + 1] - 1):
                    if self.length[i] > 0:
                        daily = scale * (running[i + 1 - base] - running[i - base]) / (self.day[i + 1] - self.day[i])
                        steps[self.day[i] - first_day] += daily
                        steps[self.day[i + 1] - first_day] -= daily
        return np.maximum(np.cumsum(steps)[:last_day + 1 - first_day], 0)


@cython.boundscheck(False)  # a failed check would return 0, which is no vector
@cython.initializedcheck(False)
cdef inline number accumulate(Passes self, Py_ssize_t s, const number* factors, number* running) noexcept nogil:
    """Leave the sum of rate * length before each of a stratum's boundaries in `running`, and give the whole."""
    cdef Py_ssize_t i, base = self.boundary_bounds[s]
    cdef const int* change = &self.change[base]
    cdef const float* length = &self.length[base]
    cdef number rate = factors[2 * self.columns]
    cdef number total = rate - rate
    for i in range(self.boundary_bounds[s + 1] - base):
        running[i] = total
        rate = rate * factors[change[i]]
        total = total + rate * length[i]
    return total


cdef inline void add_slopes(
    Passes self, const number* factors, const number* weights, number* running, number* sums, double* loss,
    Py_ssize_t first, Py_ssize_t stop,
) noexcept nogil:
    cdef const int[::1] column = self.column, opens = self.opens, closes = self.closes
    cdef const float[::1] events = self.events
    cdef const unsigned char[::1] repeats = self.repeats
    cdef number one = factors[2 * self.columns]
    cdef number weight, stratum_weight, total, scale, mean, share, expected, earlier, so_far = one
    cdef number* row
    cdef Py_ssize_t s, r
    for s in range(first, stop):
        total = accumulate(self, s, <number*>factors, running)
        weight = weights[s - first]
        stratum_weight, scale = weight * self.stratum_events[s], one / total
        mean = total * <float>(1 / self.days[s])
        if number is double:
            loss[0] += stratum_weight * log(mean)
        else:
            add_logs(loss, &stratum_weight, &mean)
        for r in range(self.run_bounds[s], self.run_bounds[s + 1]):
            share = (running[closes[r]] - running[opens[r]]) * scale
            expected = stratum_weight * share
            # The variance p (1 - p) of a column's whole share p, built up run by run without a branch.
            earlier = so_far * <float>repeats[r]
            so_far = earlier + share
            row = sums + 2 * column[r]
            row[0] = row[0] + (expected - weight * events[r])
            row[1] = row[1] + expected * (one - so_far - earlier)


cdef void add_pairs "add_pairs" (
    Py_ssize_t runs, int* slot, double* left, double* right, double* pair, double weight, double* into, Py_ssize_t width
) noexcept nogil:
    """Two windows' covariance is the share of the stratum in which they overlap, less the product of their shares."""
    cdef Py_ssize_t i, j, first_of_column = 0
    cdef double opens, closes, own
    cdef double* row
    for i in range(runs):
        opens, closes, row = left[i], right[i], into + width * slot[i]
        own = (closes - opens) * (1 - (closes - opens))
        for j in range(i):
            pair[j] = max(min(closes, right[j]) - max(opens, left[j]), 0.0) - (closes - opens) * (right[j] - left[j])
        if slot[i] != slot[first_of_column]:
            first_of_column = i
        for j in range(first_of_column):
            row[slot[j]] += weight * pair[j]
        for j in range(first_of_column, i):
            own += 2 * pair[j]
        row[slot[i]] += weight * own


cdef void slopes_in_lanes "slopes_in_lanes" (
    void* passes, void* factors, void* weights, void* running, void* sums, double* loss,
    Py_ssize_t first, Py_ssize_t stop,
) noexcept nogil:
    add_slopes(<Passes>passes, <lanes*>factors, <lanes*>weights, <lanes*>running, <lanes*>sums, loss, first, stop)
