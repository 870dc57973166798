"""Anderson acceleration: extrapolates each lane to where its recent steps say that the step would vanish."""

import numpy as np

from rxvigil.sccs_core.arrays import Flags, Floats

MEMORY = 8


class Anderson:
    """Arrays are coefficients by lanes. `metric` weighs each coefficient's step."""

    def __init__(self, metric: Floats) -> None:
        size, lanes = metric.shape
        self._metric = metric
        self._step_changes, self._target_changes = np.zeros((2, lanes, MEMORY, size), np.float32)
        self._products = np.zeros((lanes, MEMORY, MEMORY))
        self._learnt = 0

    def learn(self, moved: Floats, step_change: Floats) -> None:
        slot = self._learnt % MEMORY
        self._learnt += 1
        self._step_changes[:, slot], self._target_changes[:, slot] = (
            (self._metric * step_change).T,
            (moved + step_change).T,
        )
        used = slice(self._learnt)
        overlap = np.matvec(self._step_changes[:, used], self._step_changes[:, slot])
        self._products[:, slot, used] = self._products[:, used, slot] = overlap

    def forget(self, lanes: Flags) -> None:
        self._step_changes[lanes] = self._target_changes[lanes] = self._products[lanes] = 0

    def leap(self, step: Floats) -> Floats:
        used = slice(self._learnt)
        products = self._products[:, used, used]
        ridge = 1e-6 * np.einsum("lkk->lk", products) + 1e-300
        overlap = np.matvec(self._step_changes[:, used], np.ascontiguousarray((self._metric * step).T, np.float32))
        mix = np.linalg.solve(products + ridge[:, :, None] * np.eye(ridge.shape[1]), overlap[:, :, None])[:, :, 0]
        return np.asarray(step - np.vecmat(mix.astype(np.float32), self._target_changes[:, used]).T)
