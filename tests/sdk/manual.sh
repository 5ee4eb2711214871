# shellcheck shell=bash
# For the drills that build what the SDK's pages show. Source it after scripts/lib.

# The blocks of a page in docs/ that are in one language, one after another.
blocks() {
  awk -v start="\`\`\`$2" '/^```/ { inside = $0 == start; next } inside' "${root:?}/docs/$1"
}

# Runs the manual's commands that install the SDK, for a user whose home is the given folder.
install_sdk() (
  cd "$root" || exit
  CCACHE_DIR=$(ccache --get-config cache_dir) HOME=$1 bash -euo pipefail -c "$(blocks sdk.md sh)" >"$1/install.log" ||
    { cat "$1/install.log" >&2 && exit 1; }
)

# Builds the CMake project in a folder, against the SDK in that home.
build_against_sdk() {
  cmake -S "$1" -B "$1/build" -G Ninja --log-level=WARNING -DCMAKE_PREFIX_PATH="$2/.local" \
    -DCMAKE_CXX_FLAGS='-Wall -Werror' >/dev/null
  cmake --build "$1/build"
}
