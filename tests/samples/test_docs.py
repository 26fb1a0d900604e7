"""The pages quote the samples exactly, and the tutorial works as written."""

import pytest


def test_marked_snippets_equal_their_files(blocks_of, source_dir):
    pages = [source_dir.glob(pattern) for pattern in ("*.md", "docs/**/*.md", "samples/**/*.md")]
    quoted = []
    for page in (page for found in pages for page in found):
        marked = [block for block in blocks_of(page) if block.mark in ("file", "excerpt")]
        marks = [line for line in page.read_text().splitlines() if line.startswith("<!-- ")]
        assert len(marked) == sum("file:" in line or "excerpt:" in line for line in marks), page
        for block in marked:
            text = (source_dir / block.argument).read_text()
            if block.mark == "file":
                assert block.text == text, f"{page} differs from {block.argument}"
            else:
                assert f"\n{block.text}" in f"\n{text}", f"{page} differs from {block.argument}"
            quoted.append(block.argument)
    assert "samples/snake/snake.hpp" in quoted


@pytest.fixture(scope="module")
def tutorial(shell, blocks_of, source_dir, tmp_path_factory):
    """The folder in which the tutorial has been followed."""
    pytest.importorskip("scikit_build_core")
    folder = tmp_path_factory.mktemp("tutorial")
    shell.follow(blocks_of(source_dir / "docs" / "tutorial.md"), folder)
    return folder


def test_the_tutorial_runs_as_written(shell, tutorial):
    assert "snake" in shell.run("pip", "list", folder=tutorial)


def test_check_finds_the_mistake_that_the_tutorial_suggests(shell, tutorial):
    source = tutorial / "snake" / "snake.hpp"
    source.write_text(source.read_text().replace("2 * ", ""))
    shell.run("opdock", "build", "snake", folder=tutorial)
    printed = shell.run("opdock", "check", "snake/build/libsnake.so", folder=tutorial, status=1)
    assert "gradient" in printed
