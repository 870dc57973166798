"""Sorts each stratum's windows into a list of boundaries, the form that the likelihood walks."""

import numpy as np

cdef extern from *:
    int lowest_bit "__builtin_ctzll" (unsigned long long) nogil


def lay_out(
    const int[::1] start, const int[::1] end, const long[::1] person,
    const long[::1] event_bounds, const int[::1] event_day,
    const long[:, ::1] bounds, const int[::1] column, const int[::1] first, const int[::1] last, int columns,
):
    """The arrays of a `Timeline`, by name.

    Set k holds stratum s's windows at bounds[k, s] to bounds[k, s + 1]. A window of column -1 is time left out.
    Boundaries are placed by a counting sort on their days, which a bit set spares from visiting the empty ones.
    """
    cdef Py_ssize_t strata = start.shape[0], longest = np.max(np.subtract(end, start), initial=0) + 2
    cdef Py_ssize_t size = 2 * (column.shape[0] + strata), runs = np.count_nonzero(np.asarray(column) >= 0)
    made = dict(
        boundary_bounds=np.zeros(strata + 1, np.int64), run_bounds=np.zeros(strata + 1, np.int64),
        change=np.full(size, 2 * columns, np.int32), day=np.empty(size, np.int32), length=np.zeros(size, np.float32),
        column=np.empty(runs, np.int32), opens=np.empty(runs, np.int32), closes=np.empty(runs, np.int32),
        events=np.empty(runs, np.float32), repeats=np.empty(runs, np.uint8), days=np.empty(strata, np.float64),
        exposed_cases=np.zeros(columns, np.int64), exposed_events=np.zeros(columns, np.int64),
        exposed_days=np.zeros(columns, np.int64),
    )
    cdef long[::1] boundary_bounds = made["boundary_bounds"], run_bounds = made["run_bounds"]
    cdef int[::1] change = made["change"], day = made["day"]
    cdef int[::1] run_column = made["column"], opens = made["opens"], closes = made["closes"]
    cdef float[::1] length = made["length"], events = made["events"]
    cdef unsigned char[::1] repeats = made["repeats"]
    cdef double[::1] days = made["days"]
    cdef long[::1] exposed_cases = made["exposed_cases"], exposed_events = made["exposed_events"]
    cdef long[::1] exposed_days = made["exposed_days"], last_person = np.full(columns, -1, np.int64)

    # Indexed by the day within the stratum.
    cdef unsigned long long[::1] marked = np.zeros(longest // 64 + 1, np.uint64)
    cdef int[::1] count = np.zeros(longest, np.int32), hides = np.zeros(longest, np.int32)
    cdef int[::1] slot = np.empty(longest, np.int32)
    cdef int[::1] events_before = np.empty(longest, np.int32), days_before = np.empty(longest, np.int32)

    cdef Py_ssize_t s, k, i, word, base = 0, run = 0, event
    cdef int origin, span, a, b, d, c, previous, position, hidden, at_risk, before
    with nogil:
        for s in range(strata):
            origin, span = start[s], end[s] + 1 - start[s]
            count[0] = count[span] = 1
            marked[0] |= 1
            marked[span >> 6] |= 1ULL << (span & 63)
            for k in range(bounds.shape[0]):
                for i in range(bounds[k, s], bounds[k, s + 1]):
                    a, b = first[i] - origin, last[i] + 1 - origin
                    count[a] += 1
                    count[b] += 1
                    marked[a >> 6] |= 1ULL << (a & 63)
                    marked[b >> 6] |= 1ULL << (b & 63)
                    if column[i] < 0:
                        hides[a] += 1
                        hides[b] -= 1

            previous = position = hidden = at_risk = 0
            event = event_bounds[s]
            for word in range((span >> 6) + 1):
                while marked[word]:
                    d = 64 * word + lowest_bit(marked[word])
                    marked[word] &= marked[word] - 1
                    if position:
                        day[base + position - 1] = origin + previous
                        if not hidden:
                            length[base + position - 1] = d - previous
                            at_risk += d - previous
                    while event < event_bounds[s + 1] and event_day[event] < origin + d:
                        event += 1
                    slot[d], events_before[d], days_before[d] = position, event - event_bounds[s], at_risk
                    day[base + position] = origin + d
                    position += count[d]
                    hidden += hides[d]
                    count[d] = hides[d] = 0
                    previous = d

            before = -1
            for k in range(bounds.shape[0]):
                for i in range(bounds[k, s], bounds[k, s + 1]):
                    a, b, c = first[i] - origin, last[i] + 1 - origin, column[i]
                    if c < 0:
                        continue
                    run_column[run], opens[run], closes[run], repeats[run] = c, slot[a], slot[b], c == before
                    change[base + slot[a]], change[base + slot[b]] = 2 * c, 2 * c + 1
                    day[base + slot[a]], day[base + slot[b]] = origin + a, origin + b
                    slot[a] += 1
                    slot[b] += 1
                    events[run] = events_before[b] - events_before[a]
                    exposed_events[c] += events_before[b] - events_before[a]
                    exposed_days[c] += days_before[b] - days_before[a]
                    exposed_cases[c] += last_person[c] != person[s]
                    last_person[c], before = person[s], c
                    run += 1
            base += position
            boundary_bounds[s + 1], run_bounds[s + 1], days[s] = base, run, at_risk
    return made
