"""Files the originals of an inbox into a library. Nothing else ever moves an original."""
