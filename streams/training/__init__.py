"""When and how a model is trained, calibrated and applied to earlier articles."""
