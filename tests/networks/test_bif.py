from random import Random

import pytest

from causalrun import InputError
from causalrun.networks import FREE, Network, Query
from tests.networks.peers import posterior, pyagrum, random_network

LAWN = """
network "lawn" { property "made; by hand"; }
variable rain { type discrete [ 2 ] { yes, no }; property position = (1, 2); }
variable cover { type discrete[2] {False, True}; }  // A tarpaulin.
variable wet { type discrete [ 2 ] { yes, no }; }
/* The chances. */
probability ( rain ) { table 0.3, 0.7; }
probability ( cover ) { table 0.6, 0.4; }
probability ( wet | rain, cover ) {
  (yes, False) 0.9, 0.1;
  (no, False) 0.2, 0.8;
  (yes, True) 0.5, 0.5;
  (no, True) 0.1, 0.9;
}
"""
ROWS = LAWN[LAWN.index("(yes, False)") : LAWN.rindex("}")]


def read(tmp_path, text, **options):
    (tmp_path / "lawn.bif").write_text(text, encoding="utf-8")
    return Network.read_bif(tmp_path / "lawn.bif", **options)


def some_queries(net):
    first, *_, last = net.variables
    return [Query(last), Query(first, seen=((last, 1),)), Query(last, 0, done=((first, 0),))]


@pytest.mark.parametrize("seed", range(8))
def test_there_and_back_through_pyagrum(tmp_path, seed):
    random = Random(seed)
    net = random_network(random)
    values = [random.uniform(0.05, 0.95) for _ in net.parameters(FREE)]
    queries = some_queries(net)
    expected = net.predict(queries, values, FREE)
    net.write_bif(tmp_path / "ours.bif", values, FREE)
    peer = pyagrum.loadBN(str(tmp_path / "ours.bif"))
    # pyAgrum reads BIF in single precision.
    assert [posterior(peer, query) for query in queries] == pytest.approx(expected, abs=1e-6)
    pyagrum.saveBN(peer, str(tmp_path / "theirs.bif"))
    for name, tolerance in ("ours", 1e-12), ("theirs", 1e-6):
        again, chances = Network.read_bif(tmp_path / f"{name}.bif")
        assert again.links == net.links
        assert again.predict(queries, chances, "table") == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize(
    "text",
    [
        LAWN,
        "\ufeff" + LAWN.replace("\n", "\r\n"),
        LAWN.replace(ROWS, "table 0.9 0.5 0.2 0.1 0.1 0.5 0.8 0.9;"),
        LAWN.replace("(no, True) 0.1, 0.9;", "default 0.1, 0.9;"),
        LAWN.replace("wet | rain, cover", '"wet" "rain" "cover"'),
    ],
    ids=["rows", "windows", "table", "default", "quotes"],
)
def test_dialects(tmp_path, text):
    net, values = read(tmp_path, text)
    assert net == Network("rain -> wet, cover -| wet")
    assert values == pytest.approx([0.4, 0.3, 0.2, 0.9, 0.1, 0.5])


def test_a_flat_table_is_in_pyagrums_order(tmp_path):
    net, values = read(
        tmp_path,
        LAWN.replace(ROWS, "table 0.9 0.5 0.2 0.1 0.1 0.5 0.8 0.9;")
        .replace('property "made; by hand";', "")
        .replace("property position = (1, 2);", ""),
    )
    peer = pyagrum.loadBN(str(tmp_path / "lawn.bif"))
    expected = peer.cpt("wet")[{"rain": "yes", "cover": "True", "wet": "yes"}]
    assert net.predict("P(wet | rain, cover)", values, "table") == pytest.approx([expected])


def test_states_whose_names_do_not_tell(tmp_path):
    text = LAWN.replace("False", "folded").replace("True", "spread")
    with pytest.raises(InputError, match='"cover" is folded or spread'):
        read(tmp_path, text)
    assert read(tmp_path, text, present={"cover": "spread"}) == read(tmp_path, LAWN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{False, True}", "{False, True, Torn}", "Give each variable two"),
        ("(no, True) 0.1, 0.9;", "", "lacks a line"),
        ("(no, True)", "(no, False)", 'does not fit the table of "wet"'),
        ("0.3, 0.7", "30, 70", "does not sum to 1"),
        ("0.3, 0.7", "0,3 0,7", 'does not fit the table of "rain"'),
        ("rain, cover )", "rain, covr )", 'Did you mean "cover"'),
        ("probability ( rain )", "probability ( rain | wet )", "cycle"),
        ("probability ( rain ) { table 0.3, 0.7; }", "", '"rain" has no probability block'),
        ("0.1, 0.9;\n}", "0.1", "not a whole BIF block"),
        (LAWN, "", "no variables"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes(tmp_path, old, new, message):
    with pytest.raises(InputError, match=rf"lawn\.bif: .*{message}"):
        read(tmp_path, LAWN.replace(old, new))


def test_names_are_made_fit_for_other_readers(tmp_path):
    Network("soil nitrogen -> 2nd crop").write_bif(tmp_path / "soil.bif", [0.1, 0.5, 0.5])
    assert pyagrum.loadBN(str(tmp_path / "soil.bif")).names() == {"soil_nitrogen", "_2nd_crop"}
