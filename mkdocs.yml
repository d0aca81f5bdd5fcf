site_name: schuss
site_description: Fast machine learning on ordinary CPUs
site_dir: build/site
use_directory_urls: false  # So that the pages also open from a folder, with no server.

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.tabs, search.highlight]
  palette:
    primary: blue grey

extra_css: [style.css]
hooks: [scripts/mkdocs_hooks.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            line_length: 96
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

markdown_extensions:
  - pymdownx.highlight: {pygments_lang_class: true}
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn

nav:
  - Start:
      - index.md
      - install.md
  - Guides:
      - guides/tables.md
      - guides/text.md
      - guides/photos.md
      - guides/studies.md
      - guides/flows.md
      - guides/counts.md
  - Topics:
      - Input:
          - topics/data.md
          - topics/images.md
          - topics/large-data.md
      - Models:
          - topics/tables.md
          - topics/losses.md
          - topics/linear-models.md
          - topics/text.md
          - topics/crf.md
          - topics/pretrained.md
          - topics/networks.md
          - topics/detect.md
          - topics/incidents.md
          - topics/kinetics.md
          - topics/kinetics-fit.md
      - Evaluation:
          - topics/validation.md
          - topics/decisions.md
          - topics/explaining.md
          - topics/study.md
          - topics/reports.md
      - Deployment:
          - topics/retraining.md
          - topics/model-files.md
          - topics/onnx.md
          - topics/mpi.md
      - Libraries:
          - topics/python.md
          - topics/cpp.md
  - Reference:
      - reference.md
      - python-api.md
      - limits.md
  - Methods:
      - methods/optimization.md
      - methods/ensemble.md
      - methods/text.md
      - methods/images.md
      - methods/detector.md
      - methods/kinetics.md
      - methods/paper.md
      - methods/questions.md
  - Benchmarks: benchmarks.md
  - Development: architecture.md
