"""The Kafka runner: Faust agents whose state is in Redis, and can be made again from topics."""
