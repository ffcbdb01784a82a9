# The hooks run the tools in .venv, at the versions in constraints.txt.
# Create .venv first: python installer/launch.py test --version
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: uv run --no-sync ruff check --fix --force-exclude
        language: system
        types: [python]
        require_serial: true
      - id: ruff-format
        name: ruff format
        entry: uv run --no-sync ruff format --force-exclude
        language: system
        types: [python]
        require_serial: true
      - id: mypy
        name: mypy
        entry: uv run --no-sync mypy
        language: system
        files: ^(radiogui/.*\.py|pyproject\.toml)$
        pass_filenames: false
      - id: lint-imports
        name: lint-imports
        entry: uv run --no-sync lint-imports
        language: system
        files: ^(radiogui/.*\.py|pyproject\.toml)$
        pass_filenames: false
