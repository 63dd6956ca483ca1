import numpy as np
import pytest

from pacbook.io import files


def test_a_failed_write_leaves_the_old_file_and_no_scratch(tmp_path):
    target = tmp_path / "kept.txt"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), files.atomic(target) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("kept.txt", "old")]


def test_an_archive_comes_back_whole_under_the_name_given(tmp_path):
    files.save_archive(tmp_path / "a.bin", "agent", 1, {"name": "é"}, {"q": np.arange(3.0)})
    details, arrays = files.load_archive(tmp_path / "a.bin", "agent", 1)
    assert details == {"name": "é"} and list(arrays) == ["q"] and list(arrays["q"]) == [0, 1, 2]


def test_an_archive_cut_anywhere_is_refused(tmp_path):
    path = tmp_path / "a.npz"
    files.save_archive(path, "agent", 1, {}, {"q": np.arange(50)})
    whole = path.read_bytes()
    for size in range(0, len(whole), 7):
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match=r"a\.npz: cut off"):
            files.load_archive(path, "agent", 1)


def test_other_kinds_newer_formats_and_pickles_are_refused(tmp_path):
    path = tmp_path / "a.npz"
    files.save_archive(path, "agent", 2, {}, {})
    with pytest.raises(ValueError, match="holds a saved agent, not a saved posterior"):
        files.load_archive(path, "posterior", 2)
    with pytest.raises(ValueError, match="upgrade pacbook"):
        files.load_archive(path, "agent", 1)
    with pytest.raises(ValueError, match="allow_pickle"):
        files.save_archive(path, "agent", 1, {}, {"q": np.array([{}])})


def test_text_loses_its_bom_and_has_a_limit(tmp_path):
    path = tmp_path / "a.txt"
    path.write_bytes(b"\xef\xbb\xbfa\r\nb\r")
    assert files.read_text(path, 8) == "a\nb\n"
    with pytest.raises(ValueError, match="past the limit of 7"):
        files.read_text(path, 7)
    path.write_text("a", encoding="utf-16")
    with pytest.raises(ValueError, match="save as UTF-8"):
        files.read_text(path, 8)
