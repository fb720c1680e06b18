from support.daemon_fixtures import *  # noqa: F403
