# The tools come from .venv, at the pinned versions, so a hook and CI cannot disagree.
repos:
  - repo: local
    hooks:
      - id: lint
        name: make lint
        entry: make lint
        language: system
        pass_filenames: false
      - id: docs
        name: make docs
        entry: make docs
        language: system
        pass_filenames: false
        files: ^(docs|layers/core)/
