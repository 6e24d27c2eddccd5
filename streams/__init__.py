"""The intake, vote and aggregate steps, their stores, and the two runners that call them."""
