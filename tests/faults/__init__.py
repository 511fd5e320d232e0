"""The fault suite: `python -m tests.faults` runs it at length, and test_faults.py briefly."""
