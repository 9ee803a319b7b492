"""The edits that mend findings, and how they are applied."""
