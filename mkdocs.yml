site_name: fastlife
theme:
  name: readthedocs
strict: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options:
              warn_missing_types: false
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
nav:
  - Home: index.md
  - Learn:
      - tutorial.md
      - glossary.md
  - Use:
      - python.md
      - command-line.md
      - speed.md
      - rules.md
      - tables.md
      - boundaries.md
      - plane.md
      - patterns.md
      - formats.md
      - experiments.md
      - studies.md
      - noise.md
      - census.md
      - pictures.md
      - mpi.md
  - Look up:
      - api.md
      - performance.md
      - bench.md
      - checkpoint-format.md
      - architecture.md
