#!/bin/sh
# Install the project as users do, from a wheel and from its git URL (the last commit), each into
# a clean environment outside the checkout, and run both main commands there.
set -eu
checkout=$(cd "$(dirname "$0")/.." && pwd)
samples="$checkout/sample_videos"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

check() {
    "$1/bin/pip" install --quiet --disable-pip-version-check "$2"
    "$1/bin/niidmsl" rgb "$samples/pond.mp4" --truth "$samples/truth/pond.mkv" -o "$1/rgb"
    "$1/bin/niidmsl" bgsub --views "$samples"/cam*.mp4 --rank 3 -o "$1/bgsub"
    for file in rgb/report.html rgb/pond/masks.mkv bgsub/report.json bgsub/cam3/background.mp4; do
        test -s "$1/$file"
    done
    echo "Installed from $1: both commands ran."
}

"${PYTHON:-python3}" -m venv wheel
wheel/bin/pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir dist "$checkout"
check wheel dist/*.whl

"${PYTHON:-python3}" -m venv git
check git "git+file://$checkout"
