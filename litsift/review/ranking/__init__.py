"""The ranking and the search index: one SQLite file, which can be made again from the collection.

Background jobs write it (`scoring`, `text_index`), and requests only read it (`queries`).
"""
