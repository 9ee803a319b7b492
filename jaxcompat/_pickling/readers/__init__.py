"""The unpicklers: two that run a trusted file's code, and two that run none."""
