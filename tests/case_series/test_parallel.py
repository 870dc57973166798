from threading import Barrier, get_ident

import pytest

from rxvigil.sccs_core.parallel import in_parallel, using_cores


def test_without_cores_to_share_work_stays_on_the_calling_thread():
    assert in_parallel(lambda piece: (piece, get_ident()), range(3)) == [(piece, get_ident()) for piece in range(3)]


def test_a_lone_task_shares_its_pieces_with_the_idle_cores():
    all_three = Barrier(3, timeout=30)
    with using_cores(3):
        (places,) = in_parallel(lambda _: in_parallel(lambda _: all_three.wait(), range(3)), [None])
    assert sorted(places) == [0, 1, 2]


def test_nested_answers_keep_their_order_and_the_first_failure_is_raised():
    with using_cores(4):
        assert in_parallel(lambda n: in_parallel(lambda k: n * k, range(n)), range(30)) == [
            [n * k for k in range(n)] for n in range(30)
        ]
        with pytest.raises(KeyError, match="2"):
            in_parallel({0: "a", 1: "b"}.__getitem__, range(9))
