#!/bin/sh
# Print the mean F-measure at each rank, as CSV. The footage must have truth beside it.
#
#   RANKS="1 3 auto" examples/rank_sweep.sh sample_videos build/ranks [OPTION...]
set -eu
[ $# -ge 2 ] || { echo "Usage: $0 SOURCE OUT [OPTION...]" >&2; exit 2; }
source=$1 out=$2
shift 2

echo "rank,f_measure"
for rank in ${RANKS:-1 2 3 5 auto}; do
    niidmsl batch "$source" --out "$out/rank-$rank" --rank "$rank" --write none --quiet "$@"
    awk -F, -v rank="$rank" '
        NR == 1 { for (i = 1; i <= NF; i++) if ($i == "f_measure") column = i }
        $1 == "mean_of_videos" { printf "%s,%.3f\n", rank, $column }
    ' "$out/rank-$rank/summary.csv"
done
