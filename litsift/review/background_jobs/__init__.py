"""The long work: the jobs, the queue that runs them in other processes, and their schedule."""
