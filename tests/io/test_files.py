import sys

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
    path.write_bytes(b"\x1f\x8b\0\0")
    with pytest.raises(ValueError, match="binary data"):
        files.read_text(path, 8)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["Müller", "€5", "°", "µ", "“q”", "\xa0", "œuf", "plain"])
def test_text_comes_back_in_each_encoding(word, encoding):
    for form in ("{}", "%%%%%\n%P.o%\n{}", "a;b\n" + "1;2\n" * 3000 + "3;{}\n" + "1;2\n" * 3000):
        text = form.format(word)
        assert files.decoded("a.txt", text.encode(encoding)) == text


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    files.save_archive("~/a.npz", "agent", 1, {"n": 1}, {})
    assert (tmp_path / "a.npz").exists() and files.load_archive("~/a.npz", "agent", 1)[0] == {
        "n": 1
    }


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_replaced_file_keeps_its_mode(mode, tmp_path):
    path = tmp_path / "a.npz"
    path.touch()
    path.chmod(mode)
    files.save_archive(path, "agent", 1, {}, {})
    assert path.stat().st_mode & 0o777 == mode and path.stat().st_size
