"""The papers' algorithms, short and slow, as oracles for the kernels. A tree is (name, *operands)."""

import random

import numpy as np

ARITHMETIC = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": lambda a, b: np.where(b == 0, 1.0, a / b),
}
FUNCTIONS = ARITHMETIC | {"sin": np.sin, "cos": np.cos}


def random_tree(names, full_to, height):
    leaves = ["x", "constant"]
    name = random.choice(leaves if height == 0 else [*names] if full_to > 0 else [*names, *leaves])
    if name in leaves:
        return ("x" if name == "x" else random.uniform(-1, 1),)
    return (name, *(random_tree(names, full_to - 1, height - 1) for _ in range(1 + (name in ARITHMETIC))))


def first_trees(names, count):
    heights = [2 + i // 2 % 5 for i in range(count)]
    return [random_tree(names, height if i % 2 else 1, height) for i, height in enumerate(heights)]


def subtrees(tree, path=()):
    for place, operand in enumerate(tree[1:], 1):
        yield from subtrees(operand, (*path, place))
    yield path, tree


def point(tree):
    return random.choice(list(subtrees(tree)))


def replaced(tree, path, piece):
    return (
        (*tree[: path[0]], replaced(tree[path[0]], path[1:], piece), *tree[path[0] + 1 :]) if path else piece
    )


def mutant(tree, names):
    return replaced(tree, point(tree)[0], random_tree(names, 0, 3))


def height(tree):
    return 1 + max(map(height, tree[1:]), default=-1)


def value(tree, x, seen):
    """Appends (subtree, values) to `seen` for every node."""
    operands = [value(operand, x, seen) for operand in tree[1:]]
    values = FUNCTIONS[tree[0]](*operands) if operands else x if tree[0] == "x" else np.full(len(x), tree[0])
    seen.append((tree, values))
    return values


@np.errstate(all="ignore")
def mfo(x, targets, population, budget, same_task, other_task, always):
    """All-nodes evaluation with limits of 10. Returns each task's least RMSE and the generations run."""
    spent, least, tasks = 0, [np.inf] * len(targets), range(len(targets))

    def scored(tree, task):
        nonlocal spent
        value(tree, x, seen := [])
        spent += len(seen)
        parts, values = zip(*seen, strict=True)
        errors = np.sqrt(np.square(np.array(values) - targets[task]).mean(axis=1))
        errors[np.isnan(errors)] = np.inf
        kept, cost = tree, errors.min()
        if always or height(tree) > 10:
            best = next(i for i in np.argsort(errors, kind="stable") if height(parts[i]) <= 10)
            kept, cost = parts[best], errors[best]
        return {"task": task, "cost": errors.min(), "improved": {"tree": kept, "cost": cost}}

    def ranked(members):
        """(factorial rank, tie-breaker, member) on each member's task."""
        members = sorted(random.sample(members, len(members)), key=lambda member: member["cost"])
        groups = [[member for member in members if member["task"] == task] for task in tasks]
        return [(rank, random.random(), member) for group in groups for rank, member in enumerate(group)]

    trees = first_trees(FUNCTIONS, population)
    first = sorted(ranked([scored(tree, task) | {"id": i} for i, tree in enumerate(trees) for task in tasks]))
    members = list({member["id"]: member for _, _, member in reversed(first)}.values())
    for generation in range(budget):
        for member in members:
            member |= member["improved"]
            least[member["task"]] = min(least[member["task"]], member["cost"])
        if spent >= budget:
            return least, generation
        children = []
        while len(children) < population:
            pair = random.sample(members, 2)
            if random.random() < (same_task if pair[0]["task"] == pair[1]["task"] else other_task):
                cuts = [point(parent["tree"]) for parent in pair]
                for parent, (path, _), (_, piece) in zip(pair, cuts, cuts[::-1], strict=True):
                    children.append(
                        scored(replaced(parent["tree"], path, piece), random.choice(pair)["task"])
                    )
            else:
                children += [scored(mutant(parent["tree"], FUNCTIONS), parent["task"]) for parent in pair]
        members = [member for _, _, member in sorted(ranked(members + children))[:population]]


@np.errstate(all="ignore")
def gp_tasking(x, targets, population, generations):
    """Returns each task's least mean absolute error, the last mean size, and PM."""
    tasks = range(len(targets))
    tried, constructive = np.zeros((2, len(targets), len(targets)))

    def fitness_matrix():
        errors = np.abs(np.array([value(tree, x, []) for tree in trees])[:, None] - targets).mean(axis=2)
        return np.where(np.isnan(errors), np.inf, errors)

    def tournament(task):
        return min(random.choices(range(population), k=5), key=lambda member: matrix[member, task])

    trees = first_trees(ARITHMETIC, population)
    matrix = fitness_matrix()
    least = matrix.min(axis=0)
    for _ in range(generations):
        pm, children, crossovers = constructive / np.maximum(tried, 1), [], []
        for child in range(population):
            first = random.choice(tasks)
            parent = tournament(first)
            if random.random() < 0.5:
                others = [task for task in tasks if task != first] or [first]
                second = max(random.choices(others, k=2), key=pm[first].__getitem__)
                donor = tournament(second)
                tree = replaced(trees[parent], point(trees[parent])[0], point(trees[donor])[1])
                crossovers.append((child, first, second, matrix[[parent, donor], first].min()))
            else:
                tree = mutant(trees[parent], ARITHMETIC)
            children.append(tree if height(tree) <= 17 else trees[parent])
        trees = children
        matrix = fitness_matrix()
        least = np.minimum(least, matrix.min(axis=0))
        for child, first, second, to_beat in crossovers:
            tried[first, second] += 1
            constructive[first, second] += matrix[child, first] < to_beat
    return least, np.mean([len(list(subtrees(tree))) for tree in trees]), constructive / np.maximum(tried, 1)
