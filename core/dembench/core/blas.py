"""Many small matrix products are quicker on one thread, and on a busy machine many times so."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

# It knows the libraries that are loaded when it is made, and takes a while to find them.
_controller = cache(ThreadpoolController)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    with _controller().limit(limits=1, user_api="blas"):
        yield
