import re

from incongruity.study.paths import CHECKOUT

ORDER = ["data", "encoders", "models", "training", "analysis", "serving", "report", "study"]


def test_imports_go_one_way_from_the_files_to_the_reports():
    imports = {
        (package, imported)
        for package in ORDER
        for path in (CHECKOUT / "lib/incongruity" / package).rglob("*.py")
        for imported in re.findall(
            r"(?:from|import) incongruity(?:\.| import )(\w+)", path.read_text("utf-8")
        )
        if imported in ORDER
    }
    assert ("study", "data") in imports
    assert not {(own, other) for own, other in imports if ORDER.index(other) > ORDER.index(own)}
