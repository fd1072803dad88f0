"""Speed and memory as ratios to a peer. docs/benchmarks.md has the method and the figures."""
