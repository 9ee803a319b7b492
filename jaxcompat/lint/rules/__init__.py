"""The rules, which judge facts and give findings. They never read or write source text."""
