"""What Matplotlib and Pillow have removed. Their releases of then have no wheels for today's Python."""

from jaxcompat._history.records import Record, Rename

CHANGES: list[Record] = [
    Rename(("matplotlib.cm.get_cmap",), "matplotlib.pyplot.get_cmap"),
    Rename(("PIL.Image.ANTIALIAS",), "PIL.Image.LANCZOS"),
    Rename(("PIL.Image.CUBIC",), "PIL.Image.BICUBIC"),
    Rename(("PIL.Image.LINEAR",), "PIL.Image.BILINEAR"),
]
