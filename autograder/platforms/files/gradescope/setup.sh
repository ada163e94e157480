#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the image.
set -euo pipefail
root=${AUTOGRADER_ROOT:-/autograder}
# Answers run as nobody. They can read the libraries and models here, and nothing under $root.
shared=${AUTOGRADER_SHARED:-/opt/autograder}
umask 022

export DEBIAN_FRONTEND=noninteractive
apt-get update
# The instructor's version, since the pinned libraries may not exist for another.
python=/usr/bin/python$(cat "$root/source/python.txt")
if [ ! -x "$python" ]; then
  # Ubuntu 22.04 has Python 3.10, and of 3.11 only a release candidate.
  apt-get install -y software-properties-common gnupg
  add-apt-repository -y ppa:deadsnakes/ppa
fi
apt-get install -y libseccomp2 "${python##*/}-venv"

"$python" -m venv "$shared/venv"
pip=("$shared/venv/bin/pip" install --no-cache-dir)
# On Linux, PyPI's torch brings gigabytes of CUDA.
"${pip[@]}" --no-deps --index-url "${TORCH_INDEX:-https://download.pytorch.org/whl/cpu}" \
  "$(grep '^torch==' "$root/source/requirements.txt")"
"${pip[@]}" -r "$root/source/requirements.txt"

HF_HOME=$shared/models PYTHONPATH=$root/source/engine \
  "$shared/venv/bin/python" -P -m autograder.platforms.gradescope prepare "$root"
