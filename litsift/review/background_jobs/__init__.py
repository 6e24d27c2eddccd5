"""The work that no request should wait for, and the threads and processes that do it."""
