# Collects a lab from the students' repositories and grades it with the hidden suites.
#
# Commit roster.csv and, unless the engine's source is here, its wheel. Then set these under
# Settings > Secrets and variables > Actions:
#   secret    STUDENTS_TOKEN  may read the contents of the students' repositories
#   variable  STUDENT_ORG     only if the students' repositories have another owner than this one
#   variables NIGHTLY_LAB, NIGHTLY_PREFIX and NIGHTLY_CUTOFF, to grade every night while NIGHTLY_LAB is set
name: Grade

on:
  workflow_dispatch:
    inputs:
      lab:
        description: The lab's folder name in source/
        required: true
      prefix:
        description: Repositories are PREFIX-USERNAME (by default, the lab)
      cutoff:
        description: Ignore pushes after this time, such as 2027-02-08T23:59:59+01:00
      shards:
        description: Machines to grade on
        default: "1"
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  LAB: ${{ inputs.lab || vars.NIGHTLY_LAB }}
  # On Linux, PyPI's torch brings gigabytes of CUDA.
  TORCH_INDEX: https://download.pytorch.org/whl/cpu

jobs:
  # The only job with the token. It runs none of the students' code.
  collect:
    if: inputs.lab || vars.NIGHTLY_LAB
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    outputs:
      shards: ${{ steps.plan.outputs.shards }}
    steps:
      - id: plan
        name: Plan the shards
        env:
          PRIVATE: ${{ github.event.repository.private }}
          SHARDS: ${{ inputs.shards || '1' }}
        run: |
          if [ "$PRIVATE" = false ]; then
            echo "::error::This repository is public, and so would be the students' work and grades."
            exit 1
          fi
          if ! [[ $SHARDS =~ ^[1-9][0-9]{0,2}$ ]] || ((SHARDS > 256)); then
            echo "::error::The number of machines must be from 1 to 256."
            exit 1
          fi
          echo "shards=[$(seq -s , "$SHARDS")]" >> "$GITHUB_OUTPUT"

      - &checkout
        uses: actions/checkout@v6
        with:
          persist-credentials: false

      - &python
        id: python
        uses: actions/setup-python@v6
        with:
          python-version: "3.11"

      - id: engine
        uses: actions/cache@v5
        with: &engine
          path: ~/engine
          key: engine-${{ steps.python.outputs.python-version }}-${{ hashFiles('*.whl', 'autograder/**', 'pyproject.toml', 'constraints.txt', 'requirements.txt') }}

      - &install
        name: Install the engine
        if: steps.engine.outputs.cache-hit != 'true'
        run: |
          shopt -s nullglob
          engine=(./ml4h_autograder-*.whl)
          if [ -f autograder/__init__.py ]; then engine=(.); fi
          if ((${#engine[@]} != 1)); then
            echo "::error::Commit the engine's wheel, ml4h_autograder-*.whl, beside course.toml, and only one."
            exit 1
          fi
          python -m venv ~/engine
          touch constraints.txt requirements.txt
          pip=(~/engine/bin/pip install --quiet --constraint constraints.txt)
          "${pip[@]}" --no-deps "${engine[0]}"
          torch=$(sed -n 's/^Requires-Dist: \(torch==.*\)/\1/p' ~/engine/lib/*/site-packages/ml4h_autograder-*/METADATA)
          "${pip[@]}" --no-deps --index-url "$TORCH_INDEX" "$torch"
          "${pip[@]}" "${engine[0]}" --requirement requirements.txt

      - name: Collect the notebooks
        env:
          GH_TOKEN: ${{ secrets.STUDENTS_TOKEN }}
          ORG: ${{ vars.STUDENT_ORG || github.repository_owner }}
          PREFIX: ${{ inputs.prefix || (!inputs.lab && vars.NIGHTLY_PREFIX) || '' }}
          CUTOFF: ${{ inputs.cutoff || (!inputs.lab && vars.NIGHTLY_CUTOFF) || '' }}
        run: |
          ~/engine/bin/autograder collect "$LAB" --org "$ORG" --prefix "$PREFIX" --cutoff "$CUTOFF" | tee collected.txt || {
            # Status 1 after a list means that some repositories failed, which must not hold up the others.
            [ $? = 1 ] && [ -s collected.txt ] || exit 1
            echo "::warning::Some repositories could not be collected. The log of this step lists them."
          }
          if [ ! -d submitted ]; then
            echo "::error::No notebook was collected."
            exit 1
          fi
          # In an archive, since an artifact refuses some of the names that students give to files.
          tar -czf submitted.tar.gz submitted collected.txt

      - uses: actions/upload-artifact@v7
        with:
          name: submitted
          path: submitted.tar.gz
          overwrite: true
          retention-days: 1

  grade:
    needs: collect
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.collect.outputs.shards) }}
    steps:
      - *checkout
      - *python
      - &restore
        id: engine
        uses: actions/cache/restore@v5
        with: *engine
      - *install

      - &submitted
        uses: actions/download-artifact@v8
        with:
          name: submitted

      - name: Grade one shard
        env:
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        run: |
          tar -xzf submitted.tar.gz
          # Status 1 means that a submission got no score, which its report explains.
          ~/engine/bin/autograder grade "$LAB" submitted --shard "$SHARD/$SHARDS" --out shard || [ $? = 1 ]
          test -f "shard/shard-$SHARD-of-$SHARDS.txt"

      - uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.shard }}
          path: shard
          overwrite: true
          retention-days: 1

  merge:
    needs: grade
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - *checkout
      - *python
      - *restore
      - *install
      - *submitted

      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: shards

      - name: Merge the shards
        run: |
          tar -xzf submitted.tar.gz
          ~/engine/bin/autograder merge shards --out merged
          ~/engine/bin/autograder record "$LAB" submitted --reports merged || [ $? = 1 ]
          ~/engine/bin/autograder summary "$LAB"
          # No one has marked the written answers yet, so the sheet has the code's scores and few final grades.
          ~/engine/bin/autograder export "$LAB" --format csv --leave-empty
          tar -czf results.tar.gz collected.txt submitted merged exports

      - uses: actions/upload-artifact@v7
        with:
          name: results
          path: results.tar.gz
          overwrite: true
          # Each holds the whole class's notebooks, and a free organisation has 500 MB for artifacts.
          retention-days: ${{ inputs.lab && 7 || 2 }}

      - name: Fail if the grader did
        run: |
          if grep -rlx ' *"status": "grader_error",' merged; then
            echo "::error::The grader failed on these submissions. Their reports say why."
            exit 1
          fi
