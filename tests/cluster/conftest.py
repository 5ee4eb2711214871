from contextlib import ExitStack

import pytest

from cluster import Cluster


@pytest.fixture
def start_cluster(tmp_path_factory):
    with ExitStack() as started:
        yield lambda *names, **settings: started.enter_context(
            Cluster(tmp_path_factory.mktemp("cluster"), *names, **settings)
        )


@pytest.fixture
def cluster(start_cluster):
    return start_cluster()
