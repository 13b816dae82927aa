"""Each doubling gains less, because the loss approaches a floor.

The floor includes the entropy of the names, which no model can remove, and the effect of the fixed
number of steps. A larger model needs more steps and more data to improve further.
"""

import numpy as np


def fit_power_law(sizes, losses):
    def fit_with_floor(floor):
        slope, intercept = np.polyfit(np.log(sizes), np.log(losses - floor), 1)
        return floor, np.exp(intercept), -slope

    def compute_squared_error(fit):
        floor, a, alpha = fit
        return np.sum((floor + a * sizes**-alpha - losses) ** 2)

    floors = np.arange(0, losses.min() - 0.005, 0.005)
    return min(map(fit_with_floor, floors), key=compute_squared_error)
