import shutil
import subprocess

import pytest

from tokenfields.page import checkout


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """The working tree, less what git ignores, as a new repository in another folder."""
    folder = tmp_path_factory.mktemp("repository")
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=checkout.ROOT, text=True).split("\0"):
        if (checkout.ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(checkout.ROOT / name, folder / name)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init", "--quiet"], ["add", "--all"], ["commit", "--quiet", "--message", "Copy"]):
        subprocess.run([*git, *arguments], cwd=folder, check=True)
    return folder
