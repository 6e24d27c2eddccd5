"""litsift as users get it: installed without the constraints file, and run outside the checkout."""

import shutil
import subprocess
import sys

from tests.support import EXAMPLES, ROOT, litsift, read_jsonl


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, **options)


def copy_of_checkout(folder):
    """The files that git would commit, edits included."""
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(None, listed.stdout.decode().split("\0")):
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder


def as_wheel(source):
    run(sys.executable, "-m", "build", "--outdir", source / "dist", source)
    return next((source / "dist").glob("*.whl"))


def as_git_url(source):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "Copy"]):
        run("git", *command, cwd=source)
    return f"git+{source.as_uri()}"


def test_an_install_runs_and_serves(tmp_path, served):
    run(sys.executable, "-m", "venv", tmp_path / "env")
    install = [tmp_path / "env/bin/pip", "install", "--no-compile"]
    command = [tmp_path / "env/bin/litsift"]
    for package, options in ((as_git_url, []), (as_wheel, ["--force-reinstall", "--no-deps"])):
        run(*install, *options, package(copy_of_checkout(tmp_path / "source")))
        shutil.rmtree(tmp_path / "source")
        arguments = ["run", EXAMPLES, "--task", "longcovid", "--dir", package.__name__]
        assert "40 new" in litsift(*arguments, command=command, cwd=tmp_path).stderr
    served.start("longcovid", command=command)
    served.send(read_jsonl(EXAMPLES))
    assert served.drained()["articles"] == len(served.predictions()) == 40
