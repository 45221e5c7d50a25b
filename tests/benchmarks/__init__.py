"""Run one with `python -m tests.benchmarks.NAME`. docs/performance.md has the results."""
