# Turn on with `.venv/bin/pre-commit install`. The hooks use the versions that `make setup` pins.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --force-exclude
        language: system
        types_or: [python, jupyter]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types_or: [python, jupyter]
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: system
        files: ^autograder/
        pass_filenames: false
      - id: release
        name: release/ and solutions/ are current
        entry: .venv/bin/autograder release --check
        language: system
        files: ^(source|release|solutions)/
        pass_filenames: false
