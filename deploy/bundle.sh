#!/usr/bin/env bash
# Gathers all that a Jetson with no network needs into one folder.
#
#   deploy/bundle.sh --jetpack 6|7 DIR
#
# Run it on any Linux machine that has a network, in an environment with lipedge and uv installed.
# The voices that lipedge has downloaded on that machine go along.
# Copy DIR to the board, and there run: sudo bash DIR/deploy/install.sh
set -euo pipefail
# shellcheck source=deploy/sources.sh
. "$(dirname "$0")/sources.sh"

machine=${LIPEDGE_BUNDLE_MACHINE:-aarch64} # x86_64 makes a bundle that can be tried on a PC
case ${1:-} in -h | --help) usage && exit ;; esac
[[ $# = 3 && $1 = --jetpack ]] || misuse "name the JetPack and a new folder"
jetpack=$2
bundle=${3%/}
case $jetpack in
6) python=3.10 glibc=35 ;;
7) python=3.12 glibc=39 ;;
*) misuse "the JetPack is 6 or 7, not $jetpack" ;;
esac
[ ! -e "$bundle" ] || fail "$bundle already exists. Name a new folder."
python3 -c "import lipedge, uv" 2>/dev/null ||
    fail "activate an environment that has lipedge and uv: pip install \"$checkout\" uv"

mkdir -p "$(dirname "$bundle")"
scratch=$(mktemp -d "$bundle.XXXXXX") # beside it, so that it appears whole or not at all
trap 'rm -rf "$scratch"' EXIT
draft=$scratch/bundle
mkdir "$draft"
copy_sources "$scratch/lipedge"

# pip would judge "only for Python 3.10" and the like by this machine, and leave packages out.
python3 -m uv pip compile --quiet --no-header --no-annotate --only-binary :all: --extra speech \
    --python-version "$python" --python-platform "$machine-manylinux_2_$glibc" \
    "$scratch/lipedge/pyproject.toml" "$deploy/jetpack$jetpack.txt" >"$draft/requirements.txt"
platforms=(--platform "manylinux2014_$machine")
for minor in $(seq 17 "$glibc"); do platforms+=(--platform "manylinux_2_${minor}_$machine"); done
python3 -m pip download -qq --no-deps --only-binary :all: --python-version "$python" \
    "${platforms[@]}" --dest "$draft/wheels" --requirement "$draft/requirements.txt"
python3 -m uv build --quiet --wheel --no-create-gitignore --out-dir "$draft/wheels" "$scratch/lipedge"

python3 -m lipedge fetch >/dev/null
cached=$(python3 -c "from lipedge.tracking.models import models_folder as f; print(f())")
python3 -m lipedge fetch --from "$cached" --output "$draft/tracker" >/dev/null
voices=$(python3 -c "from lipedge.outputs.speech.piper import voices_folder as f; print(f())")
if compgen -G "$voices/*.onnx" >/dev/null; then
    cp -rL "$voices" "$draft/voices"
else
    echo "note: the bundle has no voice, so with no network the board cannot speak. To add one," \
        "use it here once with \`lipedge run --speak\`, and make the bundle again." >&2
fi
cp -r "$deploy" "$draft/deploy"
echo "$jetpack" >"$draft/jetpack"
hashes_of "$draft" >"$draft/SHA256SUMS"
mv "$draft" "$bundle"
echo "Copy $bundle to the board, and there run: sudo bash $(basename "$bundle")/deploy/install.sh"
