"""What each mechanism of the default search is worth: the scoreboard without it, on the lines where it acts.

python -m benchmarks.ablation DATA
python -m benchmarks.ablation DATA --only dividing shrinkage --seeds 6
"""

import argparse

from benchmarks import scoreboard
from benchmarks.harness.runner import arguments

EXACT, NOISY, TABLES, STUDIES, LAWS, TRANSFER, CLASSES = scoreboard.LINES
ACTS_ON = {
    "narrow_sums": [EXACT],
    "reciprocal_view": [EXACT],
    "square_views": [EXACT],
    "sine_views": [EXACT],
    "wide_log_views": [NOISY, TABLES],
    "dividing": [EXACT, NOISY],
    "subtracting": [EXACT],
    "factor_probes": [EXACT],
    "wave_probes": [EXACT, TABLES],
    "linear_starts": [TABLES, CLASSES],
    "polynomial_start": [EXACT, TABLES],
    "denoising": [NOISY],
    "input_relevance": [TABLES],
    "plain_rates": [EXACT],
    "saturation": [STUDIES, LAWS],
    "gifts": [TRANSFER],
    "guests": [TRANSFER],
    "peers": [TRANSFER],
    "subexpressions": [TRANSFER],
    "law_seeding": [STUDIES, LAWS],
    "narrow_favourites": [NOISY],
    "shrinkage": [TABLES, CLASSES],
    "luck": [TABLES, CLASSES],
    "heavy_tails": [TABLES],
    "spikes": [TABLES],
    "ends": [TABLES],
    "familiar": [NOISY],
    "pi_credit": [NOISY],
}


def main():
    parser = arguments(__doc__, scoreboard.DATA, seeds=3)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.set_defaults(workers=2)
    parser.add_argument("--only", nargs="+", choices=ACTS_ON, default=list(ACTS_ON))
    given = parser.parse_args()
    lines = [line for line in scoreboard.LINES if any(line in ACTS_ON[name] for name in given.only)]
    whole = scoreboard.scores(".", [], lines, given)
    for name in given.only:
        without = scoreboard.scores(".", [("without", name)], ACTS_ON[name], given)
        for line in ACTS_ON[name] + ["work"] * (EXACT in ACTS_ON[name]):
            ours = without[line]
            print(f"without {name:20}", scoreboard.describe(line, ours, whole[line][ours.index]), flush=True)


if __name__ == "__main__":
    main()
