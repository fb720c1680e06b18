"""What the end-to-end tests share: the program, a daemon, a Redis and the wire contracts."""
