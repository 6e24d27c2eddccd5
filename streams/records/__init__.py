"""The records that come in and go out, and how each is checked."""
