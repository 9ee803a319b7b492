"""Saving and loading, in the format of docs/format.md.

    dump: templates (for leaves_only) -> picklers -> streams
    load: streams -> unpicklers -> objects and arrays -> templates (for like=)

`format` has the data types that both directions share, and `joining` serves `jaxcompat convert`.
"""
