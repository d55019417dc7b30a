#!/bin/sh
# Score a data set or a folder of videos, and export the masks as the CDnet benchmark takes them.
# Run it again after an interruption, or after adding videos: finished jobs are skipped.
#
#   examples/evaluate.sh sample_videos build/evaluation [OPTION...]
set -eu
[ $# -ge 2 ] || { echo "Usage: $0 SOURCE OUT [OPTION...]" >&2; exit 2; }
source=$1 out=$2
shift 2

status=0
niidmsl batch "$source" --out "$out" --write report --export-cdnet "$@" || status=$?
[ "$status" -ne 3 ] || echo "Some jobs failed or were damaged; see $out/summary.html" >&2
exit "$status"
