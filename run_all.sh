#!/usr/bin/env bash
# ./run_all.sh [options]   sets up .venv if needed, then runs the study (--help lists the options)
# ./run_all.sh test [...]  the same set-up, then the linter, the type checker and the tests
# PYTHON=/path/to/python uses that environment instead, and installs nothing.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)

if [ -z "${PYTHON:-}" ]; then
  PYTHON=$root/.venv/bin/python
  # Written last, so that an interrupted or outdated installation is done again.
  stamp=$root/.venv/installed
  version=$(cat "$root/.python-version")
  wanted="$root $version $(cat "$root/requirements.txt" "$root/pyproject.toml" | cksum)"
  if [ ! -x "$PYTHON" ] || [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
    # From the root, where pyenv finds .python-version.
    if ! base=$(cd "$root" && "python$version" -c 'import sys; print(sys.executable)'); then
      echo "Error: python$version is needed, and is not on the PATH. 'uv python install $version' installs it." >&2
      exit 1
    fi
    echo "Installing into $root/.venv (about 7 GB, once)."
    # An environment of another Python cannot be updated.
    [ -d "$root/.venv/lib/python$version" ] || rm -rf "$root/.venv"
    "$base" -m venv "$root/.venv"
    # pip would compile on one core. As it does, we pass over the few files that are no valid Python.
    "$PYTHON" -m pip install --quiet --no-compile --requirement "$root/requirements.txt"
    "$PYTHON" -W ignore -m compileall -qq -j 0 "$root/.venv/lib" || true
    "$PYTHON" -m pip install --quiet --no-deps --editable "$root"
    echo "$wanted" >"$stamp"
  fi
elif [[ $PYTHON == */* && $PYTHON != /* ]]; then
  PYTHON=$PWD/$PYTHON
fi
export PYTHONPATH=$root/lib${PYTHONPATH:+:$PYTHONPATH}

if [ "${1:-}" = test ]; then
  shift
  cd "$root"
  "$PYTHON" -m ruff check .
  "$PYTHON" -m ruff format --check .
  "$PYTHON" -m mypy &
  # The tests' tensors are small, so two processes of one thread beat one of two.
  OMP_NUM_THREADS=1 "$PYTHON" -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder "$@"
  wait $! # for the type checker, whose failure ends the script
  exit
fi
exec "$PYTHON" -m incongruity run "$@"
