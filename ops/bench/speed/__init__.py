"""Benchmarks of speed, beside peers. docs/performance.md has their methods and results."""
