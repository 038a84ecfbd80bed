"""The Python examples of docs/clients.md, on the sample shop."""

import re

from harness.daemon import ROOT
from interop.samples import load_sample_shop


def test_the_examples_run(daemon):
    load_sample_shop(daemon)
    manual = (ROOT / "docs" / "clients.md").read_text().replace("127.0.0.1:7654", daemon.address)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(example, names)
    names["engine"].dispose()
    assert names["city"] == ("Bergen",)
    assert names["frame"].columns.tolist() == ["City", "sum"]
    assert "Quantity" in names["sales"].columns
    assert "Bergen" in names["table"]["City"].to_pylist()
