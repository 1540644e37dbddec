"""What a real Jupyter kernel shows."""

import nbclient
import nbformat

CELLS = [
    """
import time
import solverlang as sl
from solverlang.domains import morphology
from solverlang.progress import progress

def doubles(x: sl.UInt8):
    assert x + x != 8

sl.verify(doubles)
""",
    "table = morphology.english_verbs().rows(range(100, 130)); table",
    "morphology.learn(table)",
    """
with progress("waiting") as update:
    time.sleep(0.6)
    update("<b>soon</b>")
""",
]


def test_results_and_progress():
    updates = []

    class Client(nbclient.NotebookClient):
        def process_message(self, message, *rest):
            if message["msg_type"] == "update_display_data":
                updates.append(message["content"]["data"])
            return super().process_message(message, *rest)

    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    Client(notebook, timeout=120).execute()
    refuted, table, learned, waited = (
        "".join(output["data"]["text/plain"] for output in cell.outputs) for cell in notebook.cells
    )
    assert refuted.startswith("refuted") and "assert x + x != 8" in refuted
    assert table.startswith("<Table of 30 lexemes: present, past")
    assert learned.startswith("PRESENT") and waited == ""
    assert updates[-2]["text/plain"].endswith(" s: <b>soon</b>") and len(updates[-2]) == 1
