"""What a file holds, as data: array records, arrays that are still bytes, and stubs of objects."""
