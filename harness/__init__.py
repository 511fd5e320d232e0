"""Real brokers, workers and invented input, for the tests and the benchmarks."""
