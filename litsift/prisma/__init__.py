"""The PRISMA 2020 flow: its counts, its diagram, and the methods that go with it."""
