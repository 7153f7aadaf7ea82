"""Every fault, remedy and alert has a code, and wording in each language."""

import ast
import pickle
import re
import string
from pathlib import Path

import pytest

import trapd
from rigs.trays import check_schema
from trapd.errors import TrapError
from trapd.notices import LANGUAGES, Notice, catalogue, from_fields, in_language

PACKAGE = Path(trapd.__file__).parent
# What these say is shown by trapctl or sent to a program, and is in English.
NEVER_ON_A_PAGE = re.compile(
    r"(api|cli|office|simulation|config)/|__init__|daemon|species|web/server"
    r"|control/(lock|remote|report|self_test|unix_socket)|tasks/review/training_export"
    r"|storage/(migration|reader|writer)|vision/(labels|teaching/(sources|teacher))"
    r"|vision/runtimes/(engine_cache|tensorrt)"
)
SOURCES = {
    str(path.relative_to(PACKAGE)): ast.parse(path.read_text("utf-8"))
    for path in PACKAGE.rglob("*.py")
}
PYTHON_S_OWN = ("ValueError", "OSError", "FloatingPointError")


def fields(wording):
    return {(name, form) for _, name, form, _ in string.Formatter().parse(wording) if name}


def is_text(node):
    return isinstance(node, ast.JoinedStr) or isinstance(getattr(node, "value", None), str)


def uncoded(node):
    """Text that is raised, or that reads like a fault: "part: cause" or "cause; remedy"."""
    called = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
    if called.startswith("log") or called == "_" or called in PYTHON_S_OWN:
        return
    if called.endswith("Error") and node.args and is_text(node.args[0]):
        yield ast.unparse(node)
    elif is_text(node):
        if re.search(r"""^f?['"][a-z]+: [a-z{]|; [a-z]+ [a-z`]""", ast.unparse(node)):
            yield ast.unparse(node)
    elif not (isinstance(node, ast.Expr) and is_text(node.value)):
        for child in ast.iter_child_nodes(node):
            yield from uncoded(child)


def test_no_fault_that_a_page_can_show_lacks_a_code():
    on_pages = {name: tree for name, tree in SOURCES.items() if not NEVER_ON_A_PAGE.match(name)}
    assert [(name, text) for name, tree in on_pages.items() for text in uncoded(tree)] == []


@pytest.mark.parametrize(
    "code", ['TrapError(f"no {x}")', 'x = "disk: it is full"', 'x = "dark; light it"']
)
def test_a_fault_without_a_code_is_noticed(code):
    assert list(uncoded(ast.parse(code)))


def test_each_notice_has_every_language_with_the_same_arguments():
    for code, wordings in catalogue().items():
        assert tuple(wordings) == LANGUAGES, code
        assert fields(wordings["en"]) == fields(wordings["zh"]), code
        has_words = re.search("[a-z]", re.sub(r"\{.*?\}", "", wordings["en"]))
        assert re.search("[一-鿿]", wordings["zh"]) or not has_words, code


def test_each_use_of_a_notice_gives_its_arguments_and_each_notice_is_used():
    nodes = [node for tree in SOURCES.values() for node in ast.walk(tree)]
    for call in nodes:
        if isinstance(call, ast.Call) and getattr(call.func, "id", "") == "Notice":
            code = call.args[0]
            if isinstance(code, ast.Constant):
                wanted = {name for name, _ in fields(catalogue()[code.value]["en"])}
                assert {word.arg for word in call.keywords} == wanted, code.value
    written = {node.value for node in nodes if isinstance(node, ast.Constant)}
    assert [code for code in catalogue().keys() - written if not code.startswith("species_")] == []


def test_a_notice_keeps_its_code_in_an_error_from_another_process():
    error = TrapError(Notice("camera_problem", problem=TrapError(Notice("photo_empty"))))
    text = str(pickle.loads(pickle.dumps(error)))
    assert text == "camera: the photo is empty (0 bytes)"
    assert in_language(text, "zh") == "相机：照片是空的（0 字节）"


@pytest.mark.parametrize("said", [{}, {"code": "newer", "arguments": {}}, {"code": "surge"}])
def test_an_alert_from_another_version_keeps_its_text(said):
    assert in_language(from_fields({"text": "as sent"} | said), "zh") == "as sent"


def test_alerts_go_out_in_the_trap_s_language_and_can_be_read_in_another(bench):
    bench.restart(trap=bench.sections["trap"] | {"language": "zh"})
    bench.suffer("battery flat")
    bench.catch(1)
    bench.mend()
    bench.next_cycle()  # the count that waited
    for moths in [1, 1, 1, 1, 1, 40]:
        bench.catch(moths)
    (raised, cleared), (surge,) = bench.alerts("battery"), bench.alerts("surge")
    assert (raised["code"], raised["arguments"]) == ("battery_low", {"volts": 11.5})
    assert cleared["text"] == f"已恢复。此前的故障：{raised['text']}"
    assert surge["text"].startswith("黏虫虫量突增：每夜 20.0 头")
    assert from_fields(surge).startswith("A surge of armyworm moths: 20.0 a night")
    check_schema("alert", cleared)
