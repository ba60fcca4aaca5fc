import numpy as np
import pytest

from symtask import InputError, mfea
from symtask.algorithms.papers.multifactorial import (
    NO_PARTNER,
    choose_survivors,
    mate,
    new_society,
    rank,
    specialise,
)
from symtask.algorithms.random_stream import new_stream

NAN = np.nan


def society_of(costs, skills=None, seed=0):
    costs = np.array(costs, float)
    skills = np.zeros(costs.shape[1], np.int64) if skills is None else np.array(skills)
    return new_society(costs, skills, new_stream(seed))


def mated(rmp, same_task=1.0):
    society = society_of(np.zeros((2, 8000)), np.arange(8000) % 2)
    mate(society, same_task, rmp)
    parents, partners, skills = society.parents[4000:], society.partners[4000:], society.skills
    twins = parents.reshape(-1, 2)[:, ::-1].ravel()
    return partners != NO_PARTNER, skills[parents] == skills[twins], skills[4000:] == skills[parents]


def test_scalar_fitness_is_the_best_rank_and_the_skill_factor_its_task():
    society = society_of([[0.1, 0.4, 0.3, 0.2], [900, 500, 600, 800]])  # ranks 1 4 3 2 and 4 1 2 3
    rank(society)
    assert society.fitness.tolist() == [1, 1, 2, 2]
    assert society.skills.tolist() == [0, 1, 1, 0]


def test_ranks_agree_with_numpy():
    costs = np.random.default_rng(0).random((3, 301))
    society = society_of(costs)
    rank(society)
    assert np.array_equal(society.fitness, costs.argsort().argsort().min(axis=0) + 1)


def test_a_member_has_no_rank_on_a_task_it_was_not_scored_on():
    society = society_of([[1, 2, np.inf, NAN], [NAN, NAN, NAN, 7]])
    rank(society)
    assert society.fitness.tolist() == [1, 2, 3, 1]
    assert society.skills.tolist() == [0, 0, 0, 1]


def test_ties_between_tasks_break_evenly():
    society = society_of(np.tile(np.arange(3000), (3, 1)))
    rank(society)
    assert np.bincount(society.skills) == pytest.approx([1000] * 3, abs=100)


def test_every_task_gets_a_member_who_keeps_only_that_cost():
    for seed in range(20):
        society = society_of([[1, 2, 3, NAN, NAN, NAN]] * 3, seed=seed)
        specialise(society)
        assert sorted(society.skills[:3]) == [0, 1, 2]
        assert np.array_equal(np.isfinite(society.costs[:, :3]), np.eye(3)[society.skills[:3]].T)


def test_survival_compares_ranks_not_costs():
    society = society_of([[1, 2, 3, 4, 5, NAN, NAN, NAN], [NAN, NAN, NAN, NAN, NAN, 900, 700, 800]])
    choose_survivors(society)
    assert np.flatnonzero(society.survives).tolist() == [0, 1, 6, 7]


def test_equal_parents_and_offspring_survive_equally_often():
    society = society_of(np.zeros((1, 2000)))
    choose_survivors(society)
    assert society.survives.sum() == 1000
    assert society.survives[:1000].sum() == pytest.approx(500, abs=50)


def test_at_rmp_0_only_equals_cross_and_skills_pass_straight_down():
    crossed, same_task, inherits_from_first = mated(0.0)
    assert np.array_equal(crossed, same_task)
    assert inherits_from_first.all()


def test_at_rmp_1_all_cross_and_inherit_from_either_parent():
    crossed, same_task, inherits_from_first = mated(1.0)
    assert crossed.all()
    assert inherits_from_first[same_task].all()
    assert inherits_from_first[~same_task].mean() == pytest.approx(0.5, abs=0.05)


def test_both_probabilities_are_followed():
    crossed, same_task, _ = mated(0.6, same_task=0.3)
    assert [crossed[same_task].mean(), crossed[~same_task].mean()] == pytest.approx([0.3, 0.6], abs=0.05)


def test_mfea_solves_problems_of_different_dimensions_inside_their_bounds():
    seen = []

    def sphere(x):
        seen.append(x)
        return np.sum((x - 20) ** 2)

    found = mfea([sphere, lambda x: abs(x[0] + 1) + x[1]], [[(0, 50)] * 6, [(-4, 4), (2, 3)]], population=51)
    assert found.optima[0].x == pytest.approx([20] * 6, abs=0.1)
    assert found.optima[1].x == pytest.approx([-1, 2], abs=0.01)
    assert np.min(seen) >= 0 and np.max(seen) <= 50
    assert len(seen) == pytest.approx(51 + 200 * 51 / 2, rel=0.05)  # an offspring is scored on one task
    last = found.history[found.history.generation == 200]
    assert last.cost.tolist() == [optimum.value for optimum in found.optima]


def test_mfea_penalises_broken_constraints_and_survives_nan():
    objectives = [lambda x: x @ x, lambda x: x[0] if x[0] > 0.5 else NAN]
    found = mfea(objectives, [[(-2, 2)] * 2, [(0, 1)]], constraints=[lambda x: 1 - x.sum(), None])
    assert found.optima[0].value == pytest.approx(0.5, abs=0.02)
    assert found.optima[0].violation < 1e-6
    assert found.optima[1].x == pytest.approx([0.5], abs=0.01)


def test_mfea_repeats_with_its_seed():
    points = [mfea([np.sum], [[(0, 1)] * 9], generations=2, random_state=s).optima[0].x for s in (1, 1, 2)]
    assert np.array_equal(points[0], points[1]) and not np.array_equal(points[0], points[2])


@pytest.mark.parametrize(
    ("objectives", "bounds", "options", "message"),
    [
        (np.sum, [[(0, 1)]], {}, "list of one or more functions"),
        ([np.sum, np.sum], [[(0, 1)]], {}, "one entry for each of the 2 objectives"),
        ([np.sum], [(0, 1)], {}, "pair of finite numbers"),
        ([np.sum], [[(1, 0)]], {}, "the lower first"),
        ([np.sum], [[(0, 1)]], {"rmp": 2}, "rmp must be a number from 0 to 1"),
        ([np.sin], [[(0, 1)] * 2], {}, "must return one number"),
    ],
)
def test_mfea_names_bad_input(objectives, bounds, options, message):
    with pytest.raises(InputError, match=message):
        mfea(objectives, bounds, **options)
