"""A cosine that holds up on sparse data, where two rare items meet by chance. The form is ours.

Each item's audience counts h more users, so the cosine is common / √((n_A + h)·(n_B + h)). The
constants were chosen on validation rows of six datasets, which spares every fit a search.
"""

import numpy as np

from tercet.arrays import Floats
from tercet.data.dataset import Dataset

_PRIOR_SHARE = 0.01


def usual_smoothing(data: Dataset) -> float:
    """h: the fewer likes a user has, the less a shared user says."""
    sizes = data.likes.sizes
    likes_a_user = max(1, int(sizes.sum())) / max(1, int(np.count_nonzero(sizes)))
    return float(10 + 3000 / likes_a_user**2)


def popularity_prior(data: Dataset, smoothing: float) -> Floats:
    """Each item's score before any like: as if a rare liked item shared 1% of its audience."""
    audiences = data.popularity
    prior = _PRIOR_SHARE * audiences / np.sqrt((audiences + smoothing) * smoothing)
    return np.asarray(prior, np.float32)
