#!/bin/sh
# Usage: check_install.sh PYTHON
# Install the wheel into a clean environment outside the checkout, with nothing but the dependencies
# that it declares. Run the main commands and the media tests there.
set -eu
checkout=$(cd "$(dirname "$0")/.." && pwd)
uv=${UV:-uv}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH
export VIRTUAL_ENV="$scratch/venv"

"$uv" venv --quiet --no-python-downloads --python "$1" "$VIRTUAL_ENV"
"$uv" build --quiet --wheel --out-dir dist "$checkout"
"$uv" pip install --only-binary :all: --extra cluster -r "$checkout/pyproject.toml"
"$uv" pip install --quiet dist/*.whl pytest psutil
PATH="$VIRTUAL_ENV/bin:$PATH"
cp -R "$checkout/tests" "$checkout/sample_videos" .

niidmsl rgb sample_videos/pond.mp4 --truth sample_videos/truth/pond.mkv --write default,model -o rgb
niidmsl bgsub --views sample_videos/cam*.mp4 --rank 3 -o bgsub
niidmsl apply rgb/model.npz sample_videos/pond.mp4 -o apply
for file in rgb/report.html bgsub/report.json bgsub/cam3/background.mp4 apply/pond/masks.mkv; do
    test -s "$file"
done
export NIIDMSL_DATA="${NIIDMSL_DATA:-$checkout/../shared/data}"
highway="$NIIDMSL_DATA/cdnet/highway"
if [ -d "$highway" ]; then
    niidmsl rgb "$highway/input" --truth "$highway"
fi
python -m pytest -q tests/media tests/batch/test_workers.py -k "(media or loses_a_worker) and not a_browser"
echo "The wheel works on $(python --version)."
