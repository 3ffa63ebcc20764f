# The manual: `mkdocs build -d site/manual`, and then `crosspin report --out site`.
site_name: crosspin
site_dir: site/manual
use_directory_urls: false
exclude_docs: |
  *.py
  compatibility.md
  exports.md
  ranges.md
hooks: [docs/manual_hooks.py]
validation:
  omitted_files: warn
  anchors: warn
extra:
  homepage: ../index.html # the tables
theme:
  name: material
  font: false # it would be loaded from another site
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }
markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true }
nav:
  - Start: index.md
  - tutorial.md
  - Fix my program: [fix.md, answers.md, try.md, sandbox.md]
  - Convert my model: [recipe.md, scan.md, architectures.md]
  - Test my project every night: [own-project.md, nightly.md, matrices.md, bounds.md]
  - Read the tables: [site.md, pairs.md, running.md, trust.md, methods.md]
  - Reference: [commands.md, results.md, settings.md, api.md, speed.md, changelog.md]
  - Work on crosspin: [contributing.md, architecture.md, add-a-converter.md]
