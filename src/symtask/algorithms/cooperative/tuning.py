from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    narrow_sums: bool = True
    product_views: bool = True
    reciprocal_view: bool = True
    square_views: bool = True
    sine_views: bool = True
    wide_log_views: bool = True
    dividing: bool = True
    subtracting: bool = True
    factor_probes: bool = True
    wave_probes: bool = True
    linear_starts: bool = True
    polynomial_start: bool = True
    denoising: bool = True
    input_relevance: bool = True
    plain_rates: bool = True
    saturation: bool = True
    gifts: bool = True
    guests: bool = True
    peers: bool = True
    subexpressions: bool = True
    law_seeding: bool = True
    clusters: bool = True
    law_for_new_groups: bool = True
    narrow_favourites: bool = True
    shrinkage: bool = True
    luck: bool = True
    heavy_tails: bool = True
    spikes: bool = True
    ends: bool = True
    familiar: bool = True
    pi_credit: bool = True
