"""How many standard errors a two-sided interval reaches to each side."""

from functools import lru_cache
from statistics import NormalDist


def normal_reach(alpha: float) -> float:
    return -NormalDist().inv_cdf(alpha / 2)


@lru_cache(maxsize=256)
def student_reach(alpha: float, degrees: int) -> float:
    from scipy.special import stdtrit

    return -float(stdtrit(degrees, alpha / 2))
