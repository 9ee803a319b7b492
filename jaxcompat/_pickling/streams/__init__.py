"""Bytes in and out: files, pipes, compression, and the checksummed container around a pickle."""
