"""Pretrained models: embeddings, zero-shot LFs, fine-tuning and questions to a language model."""
