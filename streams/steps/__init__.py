"""What happens to a batch of articles or labels. Both runners call these."""
