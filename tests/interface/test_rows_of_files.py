"""The table is found by its shape: every row of data is read, and no other."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from symtask import InputError
from symtask.data.files.reading import Reading, read_positions, read_ranges, read_sheet
from symtask.data.tables.notation import Notation

pytestmark = pytest.mark.filterwarnings("ignore::symtask.SymtaskWarning")

X = np.array([0.5, 1.25, 2, 3.5, 5, 8.75, 12, 21])
Y = np.array([3.61, 5.58, 8.13, 12.34, 17.29, 28.06, 38.42, 64.85])
TOWNS = ["Oslo", "Bern", "Riga", "Lyon", "Graz", "Cork", "Pisa", "Brno"]
NAMES = {
    "codes": [f"S{k}" for k in range(1, 9)],
    "towns": TOWNS,
    "groups": ["wild"] * 4 + ["mutant"] * 4,
    "counter": list(range(1, 9)),
    "dates": [f"2024-03-{k:02}" for k in range(1, 9)],
}
STATISTICS = {
    "Summe": np.sum,
    "平均": np.mean,
    "écart-type": lambda values: np.std(values, ddof=1),
    "Anzahl": len,
    "мин": np.min,
    "máx": np.max,
    "mediana": np.median,
    "95% CI": lambda values: 2.36 * np.std(values, ddof=1) / np.sqrt(len(values)),
    "Q1": lambda values: np.quantile(values, 0.25),
    "Q3": lambda values: np.quantile(values, 0.75),
    "CV %": lambda values: 100 * np.std(values) / np.mean(values),
}


def lines(*rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def summary(name, *columns, label=None):
    return label or name, *(round(float(STATISTICS[name](each)), 3) for each in columns)


DATA = lines(*zip(X, Y, strict=True))
PLAIN = "x,y\n" + DATA


@pytest.fixture
def read(tmp_path):
    def read(content, wanted=("y",), rows=None, columns=None):
        path = Path(tmp_path, "data")
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        picked = read_ranges(rows) if rows else (), read_positions(columns) if columns else {}
        return read_sheet(path, wanted, Reading(None, None, Notation(command_line=True), *picked))

    return read


def named(kind):
    return "name,x,y\n" + lines(*zip(NAMES[kind], X, Y, strict=True))


@pytest.mark.parametrize("kind", NAMES)
@pytest.mark.parametrize(
    "footer",
    [["Summe"], ["Summe", "Anzahl"], ["平均", "écart-type"], ["Anzahl", "мин", "máx", "平均", "mediana"]],
    ids=range(4),
)
def test_summaries_in_any_language_are_left_out(read, kind, footer):
    sheet = read(named(kind) + lines(*(summary(name, X, Y) for name in footer)))
    assert sheet.typed("y").tolist() == Y.tolist()


@pytest.mark.parametrize("kind", ["codes", "groups", "counter"])
@pytest.mark.parametrize("footer", [["平均"], ["écart-type"], ["mediana"], ["平均", "CV %"]], ids=range(4))
def test_any_statistic_is_enough_under_an_odd_label(read, kind, footer):
    sheet = read(named(kind) + lines(*(summary(name, X, Y) for name in footer)))
    assert sheet.typed("y").tolist() == Y.tolist()


@pytest.mark.parametrize(
    "footer",
    ["Gesamt,178.28", "Moyenne,22.3", ",178.28", "\nslope,3.0\nintercept,2.1", "Total,999", "By,lab 3"],
)
def test_words_where_numbers_belong(read, footer):
    assert read(f"{PLAIN}{footer}\n").typed("y").tolist() == Y.tolist()


@pytest.mark.parametrize("label", ["{} Ergebnis", "小计", ""])
@pytest.mark.parametrize("statistics", [["Summe"], ["平均", "écart-type", "CV %"]], ids=range(2))
def test_subtotals_follow_each_group(read, label, statistics):
    rows = [("g", "x", "y")]
    for group, factor in (("A", 1), ("B", 2), ("C", 4)):
        rows += [(group, x, factor * y) for x, y in zip(X, Y, strict=True)]
        labels = [label.format(group)] if len(statistics) == 1 else statistics
        rows += [
            summary(name, X, factor * Y, label=own or " ")
            for name, own in zip(statistics, labels, strict=True)
        ]
    rows.append(summary("Summe", np.tile(X, 3), np.outer([1, 2, 4], Y), label="Alles"))
    assert read(lines(*rows)).labels("g").tolist() == [*"A" * 8, *"B" * 8, *"C" * 8]


@pytest.mark.parametrize("kind", ["codes", "towns", "groups", "counter"])
@pytest.mark.parametrize(
    "footer", [["平均", "écart-type", "95% CI"], ["平均", "Q1", "mediana", "Q3", "95% CI"]], ids=range(2)
)
def test_what_follows_a_closing_summary_belongs_to_it(read, kind, footer):
    sheet = read(named(kind) + lines(*(summary(name, X, Y) for name in footer)))
    assert sheet.typed("y").tolist() == Y.tolist()


def test_rows_of_data_after_a_summary_are_not_dropped_with_it(read):
    def followed_by(labels):
        return named("codes") + lines(summary("平均", X, Y), *zip(labels, X, 2 * Y, strict=False))

    assert read(followed_by(["S9", "S10"])).labels("name").tolist()[-3:] == ["S8", "S9", "S10"]
    for labels in (["KO1", "KO2", "KO3"], TOWNS[:6]):
        with pytest.raises(InputError, match="--rows 2-9 if it is"):
            read(followed_by(labels))
        assert len(read(followed_by(labels), rows="2-9,11-").data) == 8 + len(labels)


def test_a_mean_that_skips_a_row_takes_its_deviation_along(read):
    footer = summary("平均", X[1:], Y[1:], label="Mean"), summary("écart-type", X[1:], Y[1:])
    assert read(named("codes") + lines(*footer)).typed("y").tolist() == Y.tolist()


def test_a_last_row_of_zeros_is_not_dropped_with_the_total(read):
    sheet = read(named("towns") + "Nuuk,0,5\nGent,4,0\nBonn,0,0\nSumme,58,183.28\n")
    assert sheet.labels("name").tolist() == [*TOWNS, "Nuuk", "Gent", "Bonn"]


def replicates(labels, footer, values):
    rows = [("time", "well", "y")]
    for time, own in zip(X, values, strict=False):
        rows += [(time, label, value) for label, value in zip(labels, own, strict=True)]
        rows += [(time, *summary(name, own)) for name in footer]
    return lines(*rows)


@pytest.mark.parametrize("labels", ["ABC", ["left", "middle", "right"], ["R1", "R2", "R3"]], ids=range(3))
@pytest.mark.parametrize("footer", [["平均"], ["平均", "écart-type", "95% CI"]], ids=range(2))
def test_summaries_under_each_set_of_replicates(read, labels, footer):
    values = np.round(Y[:, None] * [0.91, 1.13, 1.04], 3)
    content = replicates(labels, footer, values)
    assert read(content).typed("y").tolist() == values.ravel().tolist()
    with_outlier = content.replace(f",{values[3, 1]}\n", ",99.5\n")  # which its summary skips
    assert len(read(with_outlier).data) == values.size


def test_a_replicate_that_equals_the_mean_of_the_others_stays(read):
    values = np.round(Y[:, None] * [0.91, 1.13, 1.04], 3)
    values[2] = 8.111, 8.333, 8.222
    assert len(read(replicates(["left", "middle", "right"], ["平均"], values)).data) == values.size


def test_means_of_replicates_that_could_be_luck_are_asked_about(read):
    content = replicates("ABC", ["平均"], [(10, 22, 13), (31, 44, 33)])
    with pytest.raises(InputError, match="--rows 2-4,6-8 if it is, or --rows 2-9 if"):
        read(content)
    assert [len(read(content, rows=rows).data) for rows in ("2-4,6-8", "2-9")] == [6, 8]


def test_totals_of_subtotals(read):
    rows = [("site", "plot", "x", "y")]
    for site, size in (("Nord", 1), ("Süd", 3)):
        for plot, factor in (("P", size), ("Q", 2 * size)):
            rows += [(site, plot, x, factor * y) for x, y in zip(X, Y, strict=True)]
            rows.append((site, *summary("Summe", X, factor * Y, label=f"{plot} Ergebnis")))
        rows.append((f"{site} Ergebnis", *summary("Summe", 2 * X, 3 * size * Y, label=" ")))
    assert read(lines(*rows)).labels("site").tolist() == ["Nord"] * 16 + ["Süd"] * 16


def test_summaries_above_the_rows(read):
    content = named("codes").replace(
        "\n", "\n" + lines(summary("平均", X, Y), summary("écart-type", X, Y)), 1
    )
    assert read(content).typed("y").tolist() == Y.tolist()


def test_a_block_of_results_with_numbers_throughout_is_asked_about(read):
    content = named("codes") + "\nFit\nslope,3.1,0.2\nintercept,2.2,0.1\n"
    with pytest.raises(InputError, match="--rows 2-9 if it is, or --rows 2-13"):
        read(content)
    assert [len(read(content, rows=rows).data) for rows in ("2-9", "2-13")] == [8, 10]


def test_a_group_of_one_row_among_subtotals_stays(read):
    rows = [*(("A", x, y) for x, y in zip(X, Y, strict=True)), summary("Summe", X, Y, label="A tot")]
    rows += [("B", 4, 9.5), ("B tot", 4, 9.5)]
    rows += [*(("C", x, y) for x, y in zip(X, 2 * Y, strict=True)), summary("Summe", X, 2 * Y, label="C tot")]
    assert "".join(read("g,x,y\n" + lines(*rows)).labels("g")) == "A" * 8 + "B" + "C" * 8


@pytest.mark.parametrize(
    "content",
    [
        named("codes") + lines(summary("平均", X, Y, label="S9")),
        named("codes") + lines(summary("Summe", X, Y, label="S9")),
        named("groups") + lines(summary("Summe", X, Y, label="mutant")),
        named("counter") + lines(summary("Summe", X, Y, label=9)),
        named("dates") + lines(summary("平均", X, Y, label="2024-03-09")),
        named("codes") + "blank,0.5,3.61\n",
        named("codes") + "control,12,38.51\n",
        PLAIN + lines(summary("平均", X, Y)[1:]),
        "x,y\n1,2\n2,4\n3,6\n6,12\n",
        "name,x,y\nAnn,1,2\nBo,2,4\nCy,3,6\nDi,6,12\n",
        "g,x,y\nA,1,5\nA,3,11\nB,1,6\nB,3,12\nC,2,9\n",
        "g,y\n" + "low,1\nlow,3\nmid,2\nhigh,2\nhigh,4\nrare,3\n" * 4,
        PLAIN + "\nsecond day\n" + DATA.replace("\n", "\n\n"),
        "a,b,y\n" + "1,,\n" * 30 + ",2,\n" * 30,
    ],
    ids=range(14),
)
def test_a_measurement_is_kept_whatever_it_equals(read, content):
    assert len(read(content).data) == sum("," in line for line in content.splitlines()) - 1


@pytest.mark.parametrize(
    "content",
    [
        PLAIN + "54,178.28\n",
        named("towns") + "Mittel,6.75,22.29\n",
        named("codes") + "control,7,22\n",
        named("codes") + "centre,6.75,22.9\n",
        named("codes") + lines(summary("平均", X[1:], Y[1:])),
        named("groups") + lines(summary("Summe", X[1:], Y[1:])),
        named("towns") + lines(summary("平均", X[1:], Y[1:])),
        named("codes") + "geometric,3.8581,13.9912\n",
    ],
    ids=range(8),
)
def test_a_row_that_could_be_either_is_asked_about(read, content):
    with pytest.raises(InputError, match=r"row 10 could be a summary.*--rows 2-9 if it is, or --rows 2-10"):
        read(content)
    assert [len(read(content, rows=rows).data) for rows in ("2-9", "2-10")] == [8, 9]


@pytest.mark.parametrize(
    "content",
    [
        "x,y\nmM,1/s\nSmp,Avg\n" + DATA,
        "x,y\n[1],[Pa]\n" + DATA,
        "Reader,v3\nPoints,8\n\n" + PLAIN + "\nResults\n,1,2\nA,0.9,0.8,Max V\n,1.0,1.0,R2\n",
        PLAIN + "\nx fitted,y fitted\n" + "1,5\n" * 40,
        PLAIN + "\nNotes\n" + "see,above\n" * 40,
        "Run,1\n"
        + "x,y\ns,V\n"
        + lines(*zip(X[:4], Y[:4], strict=True))
        + "Run,2\nX,Y\ns,V\n"
        + lines(*zip(X[4:], Y[4:], strict=True)),
        "x,y\ns,V\n" + DATA.replace("\n5.0,", "\n\ns,V\n5.0,"),
        "".join(f"  {line.replace(',', '   ')}\n" for line in PLAIN.splitlines()) + "\nend of run\nok\n",
        PLAIN + "\nFinished:,2024-03-01 12:01:02\n",
        "# run 4\n# x y\n" + DATA.replace(",", " "),
    ],
    ids=range(10),
)
def test_units_and_blocks_are_left_out(read, content):
    sheet = read(content)
    assert (list(sheet.data), sheet.typed("y").tolist()) == (["x", "y"], Y.tolist())


def test_what_is_left_out_is_named(read):
    with pytest.warns(UserWarning) as seen:
        read("x,y\ns,V\n" + DATA + "Summe,178.28\n\nslope,3\noffset,2\n")
    assert [str(each.message).partition(" of ")[0] for each in seen] == [
        "Left out row 2",
        "Left out rows 13-14",
        "Left out row 11",
    ]


@pytest.mark.parametrize("odd", ["none,2.1\n", "\nnone,2.1\n", "\nnone,2.1\nnone,1.9\n", "1O.5,33.1\n"])
def test_an_odd_cell_in_the_last_rows_is_not_taken_for_a_footer(read, odd):
    with pytest.raises(InputError, match=r"looks like numbers but has '(none|1O.5)' in row 1[01]"):
        read(PLAIN + odd).typed("x")


def test_a_trailer_may_have_a_number(read):
    content = "x,t,y\n" + lines(*zip(X, X**2, Y, strict=True)) + "\nGain,,120\n"
    assert read(content).typed("y").tolist() == Y.tolist()


@pytest.mark.parametrize(
    ("header", "row", "names"),
    [
        ("Time (s) y", "{1} {2}", ["Time (s)", "y"]),
        ("wall time    y\n---------    ---", "{1} {2}", ["wall time", "y"]),
        ('"x" "y"', '"{0}" {1} {2}', ["Unnamed: 0", "x", "y"]),
        ('"x"\t"y"', '"r{0}"\t{1}\t{2}', ["Unnamed: 0", "x", "y"]),
        ("      x      y", "{0} {1:5} {2:6}", ["Unnamed: 0", "x", "y"]),
    ],
    ids=range(5),
)
def test_a_header_with_another_number_of_fields(read, header, row, names):
    sheet = read("\n".join([header, *map(row.format, range(8), X, Y, strict=False), ""]))
    assert (list(sheet.data), sheet.typed("y").tolist()) == (names, Y.tolist())


@pytest.mark.parametrize("header", ["y", "wall time y"])
def test_a_header_that_fits_no_row_gets_the_flags_that_settle_it(read, header):
    content = f"{header}\n" + DATA.replace(",", " ")
    with pytest.raises(InputError, match=r"--columns .* --rows 2-"):
        read(content)
    assert read(content, columns="x,y", rows="2-").typed("y").tolist() == Y.tolist()


@pytest.mark.parametrize("length", [4, 12])
def test_a_table_beside_the_data_is_left_out(read, length):
    side = pd.DataFrame({"": None, "y" if length < 8 else "mean y": np.arange(length) * 1.5, "n": 3})
    sheet = read(pd.concat([pd.DataFrame({"x": X, "y": Y}), side], axis=1).to_csv(index=False), ["x", "y"])
    assert (list(sheet.data), sheet.typed("y").tolist()) == (["x", "y"], Y.tolist())


def test_columns_beyond_an_empty_one_stay_if_they_are_as_long_or_named(read):
    assert list(read(PLAIN.replace(",", ",,")).data) == ["x", "y"]
    assert list(read("y,,x,z\n1,,2,3\n4,,5,6\n7,,,\n", ["y", "x"]).data) == ["y", "x"]


def test_rows_are_picked_by_their_numbers(read):
    content = PLAIN + "\n" + "x,y\n" + "1,2\n3,4\n5,6\n"
    assert read(content, rows="2-3,9").typed("y").tolist() == [3.61, 5.58, 64.85]
    assert read(content, rows="12-").typed("y").tolist() == [2, 4, 6]
    assert len(read("a long preamble\n" * 300 + PLAIN, rows="302-").data) == 8


def test_columns_are_picked_by_position_where_there_is_no_header(read):
    settings = ["Length,8", "Units,V", "Source,CH1", *[","] * 5]
    content = "".join(f"{own},,{x},{y},\n" for own, x, y in zip(settings, X, Y, strict=True))
    for wanted in ("V", "y"):
        with pytest.raises(InputError, match=r"no header.*--columns"):
            read(content, [wanted])
    sheet = read(content, columns="t=D,y")
    assert (sheet.typed("t").tolist(), sheet.typed("y").tolist()) == (X.tolist(), Y.tolist())
    assert list(read(PLAIN, columns="y=2").typed("y")) == Y.tolist()


def workbook(fill):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        page = book.add_worksheet()
        page.write_row("A2", ["g", "x", "y"])
        page.write_column("B3", X)
        page.write_column("C3", Y)
        fill(page)
    return content.getvalue()


def test_merged_cells_have_their_value_in_every_cell(read):
    def merge(page):
        for cells, value in {
            "A1:A2": "g",
            "B1:C1": "Measured",
            "A3:A5": 20,
            "A6:A10": 37,
            "A11:C11": "ok",
        }.items():
            page.merge_range(cells, "")
            page.write(cells.partition(":")[0], value)

    expected = pd.DataFrame({"g": [20] * 3 + [37] * 5, "x": X, "y": Y})
    assert read(workbook(merge)).data.to_dict("list") == expected.to_dict("list")


def test_elapsed_times_go_past_a_day_but_dates_may_start_in_1900(read):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        page = book.add_worksheet()
        page.write_row("A1", ["took", "year", "y"])
        page.write_column("A2", [0.5, 1, 1.25, 2.5], book.add_format({"num_format": "h:mm:ss"}))
        page.write_column("B2", [1, 367, 732, 1097], book.add_format({"num_format": "yyyy-mm-dd"}))
        page.write_column("C2", Y[:4])
    sheet = read(content.getvalue())
    assert (sheet.typed("took") / pd.Timedelta(hours=1)).tolist() == [12, 24, 30, 60]
    assert sheet.typed("year").dt.year.tolist() == [1900, 1901, 1902, 1903]


def test_a_name_above_a_header_of_two_rows(read):
    assert list(read("g,Measured,\n,x,y\nA,1,2\nB,3,4\n", ["g", "y"]).data) == ["g", "x", "y"]


@pytest.mark.parametrize("stored", ["", 0])
def test_formulas_that_were_never_calculated_are_named(read, stored):
    sheet = read(workbook(lambda page: page.write_formula("C5", "=3*B5", value=stored)))
    with pytest.raises(InputError, match="row 5 of column 'y' was never calculated"):
        sheet.typed("y")
    assert read(workbook(lambda page: page.write_formula("C5", "=3*B5", value=6))).typed("y")[5] == 6


@pytest.mark.parametrize(
    "statistic",
    [
        np.ptp,
        lambda values: np.exp(np.mean(np.log(values))),
        lambda values: 100 * np.std(values, ddof=1) / np.mean(values),
        lambda values: np.std(values, ddof=1),
    ],
    ids=["range", "geometric mean", "variation", "deviation"],
)
def test_a_lone_statistic_under_free_names(tmp_path, statistic):
    rows = [*zip(TOWNS, X, Y, strict=True), ("Kennzahl", round(statistic(X), 3), round(statistic(Y), 3))]
    pd.DataFrame(rows, columns=["town", "x", "y"]).to_csv(path := tmp_path / "towns.csv", index=False)
    assert list(read_sheet(path, ["y"], Reading(None, None, Notation())).data["town"]) == TOWNS


@pytest.mark.parametrize("rows", [(), [(1, 12)]])
def test_a_closing_line_with_a_number_and_rows_that_include_the_title(tmp_path, rows):
    lines = ["Logger 3", "Interval 60 s", "x y", *map("{} {}".format, X, Y, strict=True), "", "End of run 8"]
    (path := tmp_path / "log.txt").write_text("\n".join(lines))
    data = read_sheet(path, ["y"], Reading(None, None, Notation(), rows)).data
    assert list(data) == ["x", "y"] and list(data["y"].astype(float)) == list(Y)


@pytest.mark.parametrize(("rounds", "labels", "mean"), [(20, 14, 0.7), (34, 9, 30), (4, 13, 30), (60, 4, 2)])
def test_a_tidy_table_of_counts_keeps_every_row(tmp_path, rounds, labels, mean):
    names = [*TOWNS, "Ulm", "Gent", "Split", "Turku", "Porto", "Leeds"][:labels]
    for seed in range(5):
        counts = np.random.default_rng(seed).negative_binomial(1, 1 / (1 + mean), rounds * labels)
        years = np.repeat(1875 + np.arange(rounds), labels)
        table = pd.DataFrame({"y": counts, "year": years, "town": names * rounds})
        table.to_csv(path := tmp_path / "counts.csv", index=False)
        assert len(read_sheet(path, ["y"], Reading(None, None, Notation())).data) == len(table)
