"""Real programs' own test suites pass with every function patched, the C library's too."""

import pytest
from places import debian_program, only

GLIB_PACKAGES = """libglib2.0-tests libglib2.0-0 libpcre2-8-0 libffi8 libmount1 libblkid1
    libselinux1 zlib1g""".split()
GLIB_TESTS = ["string"]
MORE_GLIB_TESTS = """array-test asyncqueue base64 checksum cond dataset error hash hmac hook list
    mainloop markup node once option-context pattern private queue regex scannerapi shell sort
    strfuncs test-printf thread timer tree uri utf8-misc""".split()
# These cases give a new process a second or less, and patching four libraries in it takes longer.
GLIB_OPTIONS = f"--seed R02S{'1' * 32} -s /datalist/recursive-clear -s /hash/recursive-remove-all"
PYTHON_TESTS = """test_ctypes test_decimal test_exceptions test_faulthandler test_fork1 test_gc
    test_generators test_json test_pickle test_re test_signal test_threading
    test_zlib""".split()


def read_report(place):
    return place.reader("calls", "report", "--format", "json",
                        "-i", place.machine.get("perf.data")).json()


@pytest.mark.parametrize("tests",
                         [GLIB_TESTS, pytest.param(MORE_GLIB_TESTS, marks=pytest.mark.slow)],
                         ids=["some", "more"])
def test_glib(place, tests):
    place.put(debian_program("bookworm", place.arch, GLIB_PACKAGES, [
        "*/lib*.so.*", *(f"*/installed-tests/glib/{name}" for name in tests)]), "g")
    libraries = "export LD_LIBRARY_PATH=$(echo $PWD/g/usr/lib/*-linux-*):$(echo $PWD/g/lib/*)"
    for name in tests:
        command = f"g/usr/libexec/installed-tests/glib/{name} {GLIB_OPTIONS}"
        # Timing the millions of calls of `mainloop` takes an emulated board many minutes.
        alone, timed = (
            [line for line in place.machine.run(f"{libraries}; {before} {command}", timeout=1800)
             .stdout.splitlines() if line.startswith(("ok", "not ok"))]
            for before in ("", "perch calls record --time -f '*'"))
        assert timed == alone != [], name
        modules = {each["module"] for each in read_report(place)["functions"] if each["calls"]}
        assert name in modules and "libc.so.6" in modules and len(modules) >= 4


@pytest.mark.slow
@only("here")
@pytest.mark.parametrize("options", [[], ["--time"]], ids=["counted", "timed"])
def test_python(place, perch, options):
    result = perch("calls", "record", *options, "-f", "*", "/usr/bin/python3", "-m", "test",
                   *PYTHON_TESTS, timeout=1800)
    assert "Tests result: SUCCESS" in result.stdout
    assert read_report(place)["calls"] > 100_000_000
