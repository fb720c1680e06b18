"""The parts that measure the daemon, over gRPC and Redis."""
