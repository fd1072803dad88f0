# Sourced by the other scripts. Works from the checkout's root, in its .venv.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# install_package [EXTRAS]: an editable install, repeated only when pyproject.toml has changed.
install_package() {
  local stamp=".venv/installed${1:-}"
  [ -x .venv/bin/python ] || "${PYTHON:-python3}" -m venv .venv
  export PATH="$PWD/.venv/bin:$PATH"
  cmp -s pyproject.toml "$stamp" && return
  [ -x .venv/bin/uv ] || python -m pip install --quiet uv
  uv pip install --quiet --python .venv/bin/python --editable ".${1:-}" ||
    python -m pip install --quiet --editable ".${1:-}"
  cp pyproject.toml "$stamp"
}

# install_node_modules FOLDER
install_node_modules() {
  cmp -s "$1/package-lock.json" "$1/node_modules/.installed" && return
  (cd "$1" && npm ci --no-audit --no-fund --loglevel=error && cp package-lock.json node_modules/.installed)
}

can_use_apt() {
  [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null
}

apt_install() {
  apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@" >/dev/null
}
