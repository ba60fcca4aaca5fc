"""What each mechanism of the default search is worth: the scoreboard without it, on the lines where it acts.

python -m benchmarks.ablation DATA
python -m benchmarks.ablation DATA --only denoising shrinkage --seeds 6
"""

import argparse

from benchmarks import scoreboard
from benchmarks.harness.runner import arguments

EXACT, NOISY, TABLES, WEAK, STUDIES, LAWS, TRANSFER, CLASSES = scoreboard.LINES
ACTS_ON = {
    "narrow_sums": [EXACT],
    "reciprocal_view": [EXACT],
    "square_views": [EXACT, NOISY],
    "wide_log_views": [NOISY, TABLES],
    "waves_need_evidence": [NOISY, TABLES],
    "small_terms": [TABLES],
    "mutations_follow_prior": [EXACT, TABLES],
    "standard_forms": [STUDIES],
    "factor_probes": [EXACT],
    "wave_probes": [EXACT, TABLES],
    "linear_starts": [TABLES, CLASSES],
    "polynomial_start": [EXACT, TABLES],
    "denoising": [NOISY],
    "input_relevance": [TABLES],
    "saturation": [STUDIES, LAWS],
    "gifts": [TRANSFER],
    "guests": [TRANSFER],
    "subexpressions": [TRANSFER],
    "law_seeding": [STUDIES, LAWS],
    "clusters": [STUDIES],
    "law_for_new_groups": [STUDIES],
    "narrow_favourites": [NOISY],
    "shrinkage": [TABLES, WEAK, CLASSES],
    "approximations": [TABLES],
    "curved_shrinkage": [TABLES, CLASSES],
    "novelty": [NOISY, TABLES, LAWS],
    "luck": [TABLES, WEAK, CLASSES],
    "heavy_tails": [TABLES],
    "absurdity_checks": [TABLES],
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
