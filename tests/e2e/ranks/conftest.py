from support.daemon_fixtures import checkpoint, config  # noqa: F401
