"""The manual's code runs, its links lead somewhere, and its porting tables are true."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw
from support import networks

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PORTING = ROOT / "docs" / "porting.md"
IMPORTS_A_PEER = re.compile(r"^(import|from) .*\b(torch|cv2|PIL|onnxruntime)\b", re.MULTILINE)


def run_blocks(page, *, with_peers):
    """Runs a page's Python blocks in order, with their own line numbers, and returns the names that they define."""
    text, names = page.read_text(), {"__name__": "__main__"}
    for block in re.finditer(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if IMPORTS_A_PEER.search(block[1]) and not with_peers:
            break
        exec(compile("\n" * text.count("\n", 0, block.start(1)) + block[1], str(page), "exec"), names)
    return names


@pytest.mark.parametrize(
    ("page", "with_peers"),
    [
        *(pytest.param(page, False, id=page.name) for page in PAGES if "```python" in page.read_text()),
        *(
            pytest.param(page, True, id=f"{page.name}-peers", marks=pytest.mark.peers)
            for page in PAGES
            if IMPORTS_A_PEER.search(page.read_text())
        ),
    ],
)
def test_code_blocks(page, with_peers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.onnx").write_bytes(networks.network(networks.weights_of()))  # the README's
    run_blocks(page, with_peers=with_peers)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"`+[^`]*`+", "", page.read_text())
    for path, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)", prose)):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


def test_every_public_name_is_described():
    text = "".join(page.read_text() for page in PAGES)
    names = [*lw.__all__, *(name for name in dir(lw.ops) if not name.startswith("_"))]
    assert [name for name in names if not re.search(rf"\b{name}[(`]", text)] == []


def test_signatures_are_the_real_ones():
    text = "".join((ROOT / "docs" / page).read_text() for page in ("api.md", "products.md", "rows.md", "camera.md"))
    lines = "".join(re.findall(r"```text\n(.*?)```", text, re.DOTALL))
    signatures = re.findall(r"^(\w+)\((.*?)\)$", lines, re.MULTILINE | re.DOTALL)
    assert signatures
    for name, parameters in signatures:
        stated, real = (
            inspect.signature(f).parameters
            for f in (eval(f"lambda {' '.join(parameters.split())}: 0"), getattr(lw, name))
        )
        assert real.keys() - stated.keys() <= {"post_ops", "dtype", "out", "channels"}
        assert all((p.kind, p.default) == (real[p.name].kind, real[p.name].default) for p in stated.values())


@pytest.mark.peers
@pytest.mark.parametrize(
    ("theirs", "ours"),
    re.findall(r"^\| `(.+?)` \| `(.+?)` \|", PORTING.read_text().partition("## oneDNN")[0], re.MULTILINE),
)
def test_porting_tables(theirs, ours):
    names = run_blocks(PORTING, with_peers=True)
    want, got = np.asarray(eval(theirs, names)), eval(ours, names)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    levels = 1 if want.dtype == np.uint8 else 1 / 255 if "blobFromImage" in theirs else 5e-5
    np.testing.assert_allclose(got.astype(np.float64), want, rtol=0, atol=levels)
