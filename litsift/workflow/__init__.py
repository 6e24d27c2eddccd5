"""A review beyond its abstracts: settings, tags, full texts, studies and rounds."""
