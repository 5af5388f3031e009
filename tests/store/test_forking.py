import subprocess
import sys

import streamer

OUTLIVING = """
import os, sys, streamer

parent = streamer.connect(store=sys.argv[1])
parent.define("m", kind="coin")
written, closed = os.pipe(), os.pipe()
if not os.fork():
    child = streamer.connect(store=sys.argv[1])
    child.feed([{"model": "m", "success": True}])
    os.write(written[1], b".")
    os.read(closed[0], 1)
    child.feed([{"model": "m", "success": True}])
    os._exit(0)
os.read(written[0], 1)
parent.belief("m")
parent.close()
os.write(closed[1], b".")
os.wait()
"""


def test_what_a_forked_child_counts_after_its_parent_closes_is_kept(tmp_path):
    path = tmp_path / "streamer.db"
    subprocess.run([sys.executable, "-c", OUTLIVING, path], check=True, timeout=60)
    with streamer.connect(store=path) as beliefs:
        assert beliefs.belief("m").counts == {"success": 2, "failure": 0}
