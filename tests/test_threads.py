import subprocess
import sys

import pytest

from tercet.threads import parallel_map

LATE_IMPORT = """
import numpy
from threadpoolctl import threadpool_info
from tercet.threads import blas_threads

def counts():
    return {info["num_threads"] for info in threadpool_info() if info["user_api"] == "blas"}

own = counts()
with blas_threads(3):
    import scipy.linalg
    with blas_threads(4):
        assert counts() == {3}
        with blas_threads(1):
            assert counts() == {1}
        assert counts() == {3}
assert counts() == own
"""


def test_the_lowest_request_holds_even_a_blas_that_is_loaded_late():
    subprocess.run([sys.executable, "-c", LATE_IMPORT], check=True)


def test_a_map_keeps_the_order_and_passes_on_an_error():
    assert parallel_map(lambda n: n * n, range(50), 3) == [n * n for n in range(50)]
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda n: 1 / (n - 20), range(50), 3)
