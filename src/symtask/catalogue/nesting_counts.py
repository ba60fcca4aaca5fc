"""How often each kind of node stands within each other kind, in 264 formulas that people wrote.

`python -m benchmarks.nesting_counts` writes this file. A row is what encloses, and the first is nothing.
"""

# The columns: input, ratio, power, exp, log, wave, other.
COUNTS = (
    (338, 119, 110, 45, 4, 32, 7),  # top
    (94, 0, 50, 9, 0, 3, 0),  # ratio
    (243, 33, 54, 3, 0, 15, 2),  # power
    (88, 12, 8, 2, 0, 0, 2),  # exp
    (12, 1, 6, 0, 0, 0, 0),  # log
    (59, 6, 0, 0, 0, 0, 0),  # wave
    (16, 3, 1, 0, 0, 4, 0),  # other
)
