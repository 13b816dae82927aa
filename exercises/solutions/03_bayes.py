"""A prior of 0.99 requires a likelihood ratio of 99 before the classifier answers B.

So it gets nearly all of A right, and far less of B. That is optimal only if B really is so rare.
"""

import numpy as np


def compute_posterior(log_likelihood_a, log_likelihood_b, prior_a):
    log_joint_a = log_likelihood_a + np.log(prior_a)
    log_joint_b = log_likelihood_b + np.log(1 - prior_a)
    return np.exp(log_joint_a - np.logaddexp(log_joint_a, log_joint_b))
