"""`symtask forms`."""

import itertools

lazy from symtask.catalogue.forms import standard_forms


def forms() -> None:
    """List the standard forms, which --form takes by name, as in --form 'hill(dose)'."""
    width = max(map(len, standard_forms())) + 1
    in_order = sorted(standard_forms().values(), key=lambda form: form.field)
    for field, members in itertools.groupby(in_order, lambda form: form.field):
        print(field.capitalize())
        for form in members:
            print(f"  {form.name + '*' * form.by_name_only:{width}} {form.formula}")
            if form.factor:
                print(f"  {'':{width}}   times {form.factor} for each further input")
            for quantity, formula in form.derived.items():
                print(f"  {'':{width}}   {quantity} = {formula}")
    print(
        "Those marked * are fitted only when asked for. The others also compete with the searched formulas."
    )
