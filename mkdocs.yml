site_name: jaxcompat
site_dir: build/site
use_directory_urls: false
strict: true
hooks: [scripts/site_hooks.py]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true
      # The same anchors as a code host gives the Markdown.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}
nav:
  - Home: index.md
  - Run old code:
      - Guide: guides/running.md
      - old-projects.md
      - dates.md
      - legacy.md
      - limits.md
  - Migrate old code:
      - Guide: guides/migrating.md
      - lint.md
      - rules.md
  - Copy and save arrays:
      - Guide: guides/saving.md
      - copying.md
      - pickling.md
      - interop.md
      - testing.md
  - Reference:
      - reference/api.md
      - reference/commands.md
      - reference/settings.md
      - reference/errors.md
      - reference/changes.md
      - format.md
  - The project:
      - support.md
      - performance.md
      - design.md
      - contributing.md
      - changelog.md
