"""How the default search spends its work, and a switch for each mechanism. Users do not set these.

`benchmarks.ablation` turns each switch off in turn. The prices of the score are in `fitting`, and what the
kernels compile in stands beside their code.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # Views, and what is offered to them.
    narrow_sums: bool = True
    reciprocal_view: bool = True
    square_views: bool = True
    wide_log_views: bool = True
    waves_need_evidence: bool = True
    small_terms: bool = True
    mutations_follow_prior: bool = True
    factor_probes: bool = True
    wave_probes: bool = True
    linear_starts: bool = True
    polynomial_start: bool = True
    denoising: bool = True
    input_relevance: bool = True
    # Transfer.
    gifts: bool = True
    guests: bool = True
    subexpressions: bool = True
    # Laws.
    standard_forms: bool = True
    saturation: bool = True
    law_seeding: bool = True
    clusters: bool = True
    law_for_new_groups: bool = True
    # The final selection.
    narrow_favourites: bool = True
    shrinkage: bool = True
    approximations: bool = True
    novelty: bool = True
    curved_shrinkage: bool = True
    luck: bool = True
    heavy_tails: bool = True
    absurdity_checks: bool = True

    # The budget and its epochs. Work is counted in units of about a nanosecond.
    work_for_one_task: float = 3.5e9
    work_for_each_task: float = 2e7
    least_job_work: int = 2_500_000
    most_job_work: int = 40_000_000
    job_overhead: int = 1_500_000
    epoch_share: float = 0.1  # of the work done: a long run learns little from one epoch, so they grow
    most_jobs: int = 64
    least_tasks_for_shifts: int = 4  # half of them then search while the others are reviewed

    # When a task takes stock: first after so much work, then each time that has grown by a factor.
    early_work: int = 7_000_000
    first_review: int = 15_000_000
    review_growth: float = 2.5
    reweighing_growth: float = 1.35
    first_denoising: int = 150_000_000
    denoising_drafts: int = 20
    few_inputs: int = 3  # with more, waves need evidence
    most_wave_inputs: int = 10
    # Shares of the variance that a formula leaves.
    nearly_exact: float = 1e-8  # below it, a full fit sees whether the formula is exact
    precise: float = 3e-3  # below it, the parts that it bends are probed early
    first_rough_study: int = 300_000_000  # of a formula that is not precise
    shortening_work_per_node: int = 3_000_000  # to look for a shorter formula once one is exact

    # Views' shares on precise data. A law that is plain in a minor view shows early, so that fades.
    main_share: float = 3.0
    minor_share: float = 0.3
    new_share: float = 2.0
    novelty_work: int = 10_000_000

    # Gifts.
    donors_per_job: int = 2
    gifts_per_source: int = 5
    benefit_of_doubt: float = 0.05  # an untried donor counts as having helped this much in one try
    auxiliary_patience: int = 300_000_000
    # Borrowed subexpressions.
    most_parts: int = 5
    donors_for_parts: int = 3
    part_credit: float = 3.0
    first_loan: int = 80_000_000  # an easy task is done by then
    longest_wait: int = 1_000_000_000
    retry_growth: int = 5  # a part that did not help is tried again after so many times the work
    most_trials: int = 2
    noisiest_donor: float = 0.02  # a formula that leaves more of the variance has no parts worth lending
    few_constants: int = 3  # one with more may be a mere approximation, and lends only parts that have none

    # Laws.
    first_law_review: int = 40_000_000
    seeding_work: int = 12_000_000  # a shorter job is not worth a seed, once each task has given one
    most_law_annealers: int = 7
    law_shortening_work: int = 150_000_000
    most_form_refits: int = 3  # when the rows' weights or the gross errors change
    first_standard_forms: int = 250_000_000  # an exact formula is usually found by then
    most_lone_tasks: int = 8  # more tasks that have no law get no standard forms or rivals
