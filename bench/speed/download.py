"""A download over HTTP, beside nginx serving the same file with sendfile."""

import filecmp
import os
import secrets
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from harness.http import free_port
from speed import inputs
from speed.bench import Bench, agree, medians, resident_mib, settle, timed
from speed.report import Report, ms, times

NGINX_CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    sendfile on; tcp_nopush on; access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{ listen 127.0.0.1:{port}; root .; }}
}}
"""


@contextmanager
def _nginx(folder: Path) -> Iterator[str]:
    """Serves `folder`, and gives its URL."""
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin") or sys.exit(
        "please install nginx"
    )
    port = free_port()
    (folder / "nginx.conf").write_text(NGINX_CONFIG.format(port=port))
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        try:
            # It writes this file once it listens.
            while not (folder / "nginx.pid").exists():
                if nginx.poll() is not None:
                    sys.exit("nginx did not start")
                time.sleep(0.01)
            yield f"http://127.0.0.1:{port}"
        finally:
            nginx.terminate()


def download(bench: Bench, report: Report) -> None:
    token = secrets.token_hex(24)
    rows = []
    with bench.home() as home, _nginx(home.path) as nginx:

        def fetch(url: str, into: Path = Path(os.devnull)) -> float:
            curl: list[str | Path] = ["curl", "-sSf", "-H", f"Authorization: Bearer {token}", "-o", into]
            return float(timed([*curl, "-w", "%{time_total}", url], home.env)[0])

        token_file = home.path / "token"
        token_file.touch(0o600)
        token_file.write_text(token)
        with home.config.open("a") as config:
            config.write('[http]\nlisten = "127.0.0.1:0"\n')
            config.write(f'[[http.token]]\nname = "bench"\ntoken_file = "{token_file}"\n')
        for size in sorted(bench.sizes()):
            source = inputs.make(inputs.TRACE, size)
            settle(Path(shutil.copy(source.file, home.path)))
            identifier, status = home.put(source.file), home.status()
            address = status["http"].removeprefix("http://")
            urls = {"spilld": f"http://{address}/spill/{identifier}", "nginx": f"{nginx}/{source.file.name}"}
            before = resident_mib(status["pid"], "VmHWM")
            for name, url in urls.items():
                fetch(url, home.path / name)
                agree(f"{name}'s copy being exact", filecmp.cmp(home.path / name, source.file, False), True)
                (home.path / name).unlink()
            seconds = medians({name: partial(fetch, url) for name, url in urls.items()}, 31, seconds_each=1)
            growth = resident_mib(status["pid"], "VmHWM") - before
            ratio = seconds["nginx"] / seconds["spilld"]
            rows.append([str(source), *map(ms, seconds.values()), times(ratio), f"{growth:.1f}"])
    columns = ["Input", *urls, "nginx / spilld", "Growth of spilld's peak memory (MiB)"]
    report.table("Download with curl (ms)", columns, rows)
    report.at_least(f"Download beside nginx: {source}", 0.8, ratio)
    report.target("The daemon's memory meanwhile", "grows by under 4 MiB", f"{growth:.1f} MiB", growth < 4)
