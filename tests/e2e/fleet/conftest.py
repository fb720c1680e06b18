import pytest

from support.daemon_fixtures import *  # noqa: F403
from support.fleet import Fleet


@pytest.fixture
def make_fleet(redis, serve, clickd, checkpoint):
    """On a single Redis, unless a URL is given."""

    def make(*words, url=redis.url, **options):
        return Fleet(serve, clickd, url, checkpoint, *words, **options)

    return make
