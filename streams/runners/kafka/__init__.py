"""The Kafka runner: Faust agents over Redis state, and the curator that keeps the texts."""
