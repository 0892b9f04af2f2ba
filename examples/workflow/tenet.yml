# Copy this to .github/workflows/. It proves rules/*.rules on each pull request, and fuzzes a compiler each night.
#
# Set the repository variable TENET_ARCHIVE to the address of an archive from Tenet's `./run package`, and
# FUZZ_COMMAND below to your compiler's adapter (docs/fuzzing.md).
name: Tenet

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  TENET_ARCHIVE: ${{ vars.TENET_ARCHIVE }}
  FUZZ_COMMAND: python adapter.py

defaults:
  run:
    shell: bash

jobs:
  prove:
    if: github.event_name != 'schedule'
    runs-on: ubuntu-latest
    permissions:
      actions: read # the upload of SARIF needs it in a private repository
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v5
      - &install
        name: Install Tenet
        run: |
          mkdir "$RUNNER_TEMP/tenet"
          curl --fail --silent --show-error --location "$TENET_ARCHIVE" |
            tar --extract --gzip --strip-components=1 --directory "$RUNNER_TEMP/tenet"
          echo "$RUNNER_TEMP/tenet/bin" >> "$GITHUB_PATH"
      - id: proofs
        uses: actions/cache/restore@v4
        with:
          path: ~/.cache/tenet/proofs
          key: tenet-proofs-${{ github.sha }}
          restore-keys: tenet-proofs-
      - run: tenet prove rules/*.rules --sarif proofs.sarif
      # Whoever writes the cache can forge a proof, so only main saves it.
      - if: github.event_name == 'push'
        uses: actions/cache/save@v4
        with:
          path: ~/.cache/tenet/proofs
          key: ${{ steps.proofs.outputs.cache-primary-key }}
      - if: ${{ !cancelled() && hashFiles('proofs.sarif') != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: proofs.sarif

  fuzz:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      SHARD: ${{ matrix.shard }}
      SHARDS: ${{ strategy.job-total }}
    steps:
      - uses: actions/checkout@v5
      - *install
      # Build your compiler here.
      - run: >
          tenet fuzz --exec "$FUZZ_COMMAND" --seed "$GITHUB_RUN_NUMBER" --seconds 1800 --shard "$SHARD/$SHARDS"
          --output-dir findings --json "findings/shard-$SHARD.json"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: findings-${{ matrix.shard }}
          path: findings

  report:
    needs: fuzz
    if: ${{ !cancelled() && needs.fuzz.result != 'skipped' }}
    runs-on: ubuntu-latest
    steps:
      - *install
      - uses: actions/download-artifact@v5
        with:
          pattern: findings-*
          merge-multiple: true
      - run: tenet fuzz --merge shard-*.json | tee "$GITHUB_STEP_SUMMARY"
