"""Pretrained models: embeddings, zero-shot LFs and fine-tuning."""
