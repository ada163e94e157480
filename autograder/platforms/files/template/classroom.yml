# Runs the lab's visible checks. The score is provisional: the course grades your notebook elsewhere.
name: Autograding Tests

on:
  push:
    branches: ["**"]
  repository_dispatch:

permissions:
  contents: read

concurrency:
  group: checks-${{ github.ref }}
  cancel-in-progress: true

env:
  # On Linux, PyPI's torch brings gigabytes of CUDA.
  TORCH_INDEX: https://download.pytorch.org/whl/cpu

jobs:
  run-autograding-tests:
    # The blank lab is not worth the minutes: in the template, in a bot's set-up commit, or in a new copy.
    if: >-
      !github.event.repository.is_template && github.actor != 'github-classroom[bot]' &&
      !(github.run_number == 1 && github.event.head_commit.message == 'Initial commit')
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    outputs:
      result: ${{ steps.checks.outputs.result }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      - id: python
        uses: actions/setup-python@v6
        with:
          python-version-file: .checks/.python-version

      - id: libraries
        uses: actions/cache/restore@v5
        with:
          path: ~/libraries
          key: libraries-${{ steps.python.outputs.python-version }}-${{ hashFiles('.checks/requirements.txt') }}

      - name: Install the libraries
        if: steps.libraries.outputs.cache-hit != 'true'
        run: |
          python -I -m venv ~/libraries
          if torch=$(grep '^torch==' .checks/requirements.txt); then
            ~/libraries/bin/pip install --quiet --no-deps --index-url "$TORCH_INDEX" "$torch"
          fi
          ~/libraries/bin/pip install --quiet -r .checks/requirements.txt

      # Saved here, since actions/cache itself saves nothing from a job whose checks fail.
      - if: steps.libraries.outputs.cache-hit != 'true'
        uses: actions/cache/save@v5
        with:
          path: ~/libraries
          key: ${{ steps.libraries.outputs.cache-primary-key }}

      - id: checks
        name: Run the visible checks
        run: ~/libraries/bin/python check.py --actions
