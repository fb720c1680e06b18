"""Everything that needs a card, within eight minutes: the work of ops/bench/gpu.sh."""
