"""The classes and functions that a search's state holds, and so the only ones that a checkpoint may name.

They are listed without their modules, so moving one changes nothing here. After adding or renaming one, run
tests/running/test_stored.py: it says what to change.
"""

_COOPERATIVE = """
    CooperativeRun Exchange Annealer Features Refitter Guard Inputs Walkers LawTicket Library Objective Parcel
    Portfolio Rules Surrogate TaskSearch SearchState TermTicket Tuning View Working
"""
_LAWS = """
    Aim Anatomy Conventions Draft Family FormFitter Guesser HoleAnnealer LawAnnealer LawSearch Move Outlook
    Phase StandardSearch Standing StartSearch Step Template Trial
"""
_PAPERS = """
    Crossbreeding Forest GPTasking Grammar MFO Multiple SingleObjective StandardGP State Team TreeRun
"""
_FITTING = """
    Anchor Constraints Fitted ConstraintChecker Logistic Neighbours Part Pointwise Pool Problem
    Proportional Rows Score _from_text _huber _poisson _quantile _relative
"""
# What any algorithm is given or gives back, a user's own included.
_PROTOCOL = """
    Call Dataset Estimate Findings Form Front Noise Number Profile Program Rival
    Scatter Settings SharedLaw Symbol
"""

STORED = frozenset(" ".join([_COOPERATIVE, _LAWS, _PAPERS, _FITTING, _PROTOCOL]).split())
