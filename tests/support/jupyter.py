"""JupyterLab on this computer alone, with a kernel that has tokenfields from its wheel."""

import json
import os
import secrets
import subprocess
import sys
import sysconfig
import time
import venv
from contextlib import contextmanager
from pathlib import Path

from tokenfields.page import checkout

_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "apputils-extension/themes": {"adaptive-theme": True},
}


def install_kernel(home):
    """Returns the variables under which Jupyter finds this kernel, and none of the user's own files."""
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    offline = ["--no-deps", "--no-index"]
    subprocess.run([*pip, "wheel", *offline, "--no-build-isolation", "-w", home, checkout.ROOT], check=True)
    venv.create(home / "kernel", symlinks=True)
    python = home / "kernel" / "bin" / "python"
    subprocess.run([*pip, "--python", python, "install", *offline, *home.glob("*.whl")], check=True)
    # This lends torch and the rest. That folder's own .pth files, which lead to the checkout, are not read.
    packages = next(home.glob("kernel/lib/python*/site-packages"))
    (packages / "lent.pth").write_text(sysconfig.get_path("purelib"))

    command = [str(python), "-I", "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    # With nothing else on its path, the kernel has no Node.
    kernel = {
        "argv": command,
        "display_name": "Wheel",
        "language": "python",
        "env": {"PATH": str(python.parent)},
    }
    files = {f"settings/@jupyterlab/{name}.jupyterlab-settings": value for name, value in _SETTINGS.items()}
    for name, value in {"data/kernels/python3/kernel.json": kernel, **files}.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(json.dumps(value))
    folders = {
        "JUPYTER_PATH": "data",
        "JUPYTER_DATA_DIR": "data",
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTER_RUNTIME_DIR": "runtime",
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
        "IPYTHONDIR": "ipython",
    }
    return os.environ | {name: str(home / folder) for name, folder in folders.items()}


@contextmanager
def serving(folder, environment):
    """Gives a function from a notebook's name to its address. Every limit on output is the default."""
    token, runtime = secrets.token_hex(16), Path(environment["JUPYTER_RUNTIME_DIR"])
    line = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    options = ["--LabApp.expose_app_in_browser=True", "--LabApp.extension_manager=readonly"]
    server = subprocess.Popen([*line, *options], cwd=folder, env=environment | {"JUPYTER_TOKEN": token})
    try:
        record, deadline = runtime / f"jpserver-{server.pid}.json", time.monotonic() + 90
        while not (record.exists() and record.stat().st_size):
            assert server.poll() is None, "JupyterLab did not start. It is in the group model-tests."
            assert time.monotonic() < deadline, "JupyterLab took too long to start."
            time.sleep(0.1)
        address = json.loads(record.read_bytes())["url"]
        yield lambda name: f"{address}doc/tree/{name}?token={token}"
    finally:
        server.terminate()
        server.wait(30)
