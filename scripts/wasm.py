"""Builds programs for the browser, and serves them. What is missing is installed in the target folder."""

import http.server
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
FOLDER = Path(os.environ.get("CARGO_TARGET_DIR", CHECKOUT / "target")).resolve() / "browser"
TARGET = "wasm32-unknown-unknown"

# conda-forge has no wasm library for Rust 1.95.
CONDA_RUST = "1.96.0"


def has_target():
    asked = ["rustc", "--print", "target-libdir", "--target", TARGET]
    return Path(subprocess.check_output(asked, text=True).strip()).is_dir()


def conda_rust(folder, *packages):
    """The environment in which conda-forge's Rust runs, with these of its packages."""
    if not (folder / "bin/cargo").exists():
        host = subprocess.check_output(["rustc", "--print", "host-tuple"], text=True).strip()
        pinned = [f"{name}={CONDA_RUST}" for name in ("rust", f"rust-std-{host}", *packages)]
        create = ["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", "--no-deps"]
        subprocess.run([*create, *pinned], check=True)
    inherited = {name: value for name, value in os.environ.items() if name not in ("RUSTC", "CARGO")}
    return inherited | {"PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"}


def apt_install(*packages):
    root = [] if os.geteuid() == 0 else ["sudo"]
    apt = [*root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    subprocess.run([*apt, "update"], check=True)
    install = ["install", "-y", "--no-install-recommends", *packages]
    subprocess.run([*apt, *install], check=True, stdout=subprocess.DEVNULL)


def toolchain():
    if has_target():
        return os.environ
    if shutil.which("micromamba"):
        return conda_rust(FOLDER / "rust", f"rust-std-{TARGET}")
    if shutil.which("rustup") and subprocess.run(["rustup", "target", "add", TARGET]).returncode == 0:
        return os.environ
    sys.exit(f"error: this Rust lacks the target {TARGET}; install it, as `rustup target add {TARGET}` does")


def build(*arguments, variables={}):
    """Runs cargo for wasm. Gives the folder of each program and its bindings, by package and name."""
    tool = ["cargo", "build", "--quiet", "--locked", "--manifest-path", "scripts/bindgen/Cargo.toml"]
    subprocess.run([*tool, "--target-dir", FOLDER / "tool"], cwd=CHECKOUT, check=True)
    cargo = ["cargo", *arguments, "--locked", "--target", TARGET, "--target-dir", FOLDER]
    cargo.append("--message-format=json-render-diagnostics")
    built = subprocess.run(cargo, cwd=CHECKOUT, env=toolchain() | variables, stdout=subprocess.PIPE, text=True)
    if built.returncode != 0:
        sys.exit(built.returncode)
    folders = {}
    for message in map(json.loads, built.stdout.splitlines()):
        if program := message.get("executable"):
            name = f"{Path(message['manifest_path']).parent.name}-{message['target']['name']}"
            folders[name] = folder = Path(program).with_suffix(".bound")
            bound = folder / "program_bg.wasm"
            if not bound.exists() or bound.stat().st_mtime < Path(program).stat().st_mtime:
                # The names of functions are for the traces of a debug build.
                options = [] if message["profile"]["debug_assertions"] else ["--remove-name-section"]
                subprocess.run([FOLDER / "tool/debug/bindgen", program, folder, *options], check=True)
    return folders


def server(folders, port=0, on_post=None):
    """Serves each folder under its prefix, to this machine alone. WebGPU takes that as secure."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def translate_path(self, path):
            prefix = next((it for it in folders if path.startswith(it)), None)
            if prefix is None:
                return ""
            self.directory = str(folders[prefix])
            return super().translate_path(path[len(prefix) - 1 :])

        def do_POST(self):
            if not on_post:
                return self.send_error(405)
            on_post(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    return http.server.ThreadingHTTPServer(("127.0.0.1", port), Handler)
