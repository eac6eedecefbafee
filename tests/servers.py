"""Real stream servers on loopback, which a test can stall, drop and bring back."""

import http.server
import itertools
import shutil
import signal
import socket
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import pytest

from lipedge import Frame

# Debian's own Python, which alone has GStreamer's bindings.
_RTSP_SERVER = ["/usr/bin/python3", "-I", str(Path(__file__).with_name("rtsp_server.py"))]


def until(items, wanted, seconds=40):
    """The first of a live source's items or events that is wanted."""
    deadline = time.monotonic() + seconds
    for item in items:
        if wanted(item):
            return item
        assert time.monotonic() < deadline, f"still {item!r:.200} after {seconds} s"
    raise AssertionError("the stream ended first")


def is_frame(item):
    return isinstance(item, Frame)


def certificate(folder, name, *options):
    """NAME.pem and NAME.key, as `openssl req` makes them: self-signed, unless `options` say not."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
    files = ["-subj", f"/CN=the-{name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
    subprocess.run(
        [*command.split(), *files, *options], cwd=folder, check=True, capture_output=True
    )
    return folder / f"{name}.pem"


def tls_context(pem):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem, pem.with_suffix(".key"))
    return context


@contextmanager
def serving(handler, port=0, tls=None):
    with http.server.ThreadingHTTPServer(("127.0.0.1", port), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class JpegCamera:
    """An IP camera. It shows `pictures` in a loop, unless `mode` is "stalled" or "down".

    It holds pictures back, and sends each of `bursts` of them at once. `stamp` gives the text of
    the X-Timestamp header from a picture's capture time.
    """

    def __init__(self, pictures, rate=25, boundary_last=False, bursts=(1,), stamp=None):
        self.pictures, self.rate, self.mode = pictures, rate, "up"
        self.boundary_last, self.bursts, self.stamp = boundary_last, bursts, stamp
        self.requests = []  # when each came
        self.viewers = 0

    @contextmanager
    def serving(self, tls=None):
        camera = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                camera.requests.append(time.monotonic())
                if camera.mode == "down":
                    return self.send_error(503)
                self.send_response(200)
                self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
                self.end_headers()
                camera.viewers += 1
                with suppress(OSError):
                    camera._send(self.wfile)
                camera.viewers -= 1

            def log_message(self, *_):
                pass

        with serving(Handler, tls=tls) as host:
            try:
                yield f"http{'s' if tls else ''}://{host}/stream"
            finally:
                self.mode = "down"

    def _send(self, out):
        began, held, sizes = time.monotonic(), [], itertools.cycle(self.bursts)
        size = next(sizes)
        for index in itertools.count():
            time.sleep(max(began + index / self.rate - time.monotonic(), 0))
            if self.mode == "down":
                return
            if self.mode == "up":
                jpeg = cv2.imencode(".jpg", self.pictures[index % len(self.pictures)])[1].tobytes()
                head = b"Content-Type: image/jpeg\r\nContent-Length: %d\r\n" % len(jpeg)
                if self.stamp:
                    head += f"X-Timestamp: {self.stamp(index / self.rate)}\r\n".encode()
                part, boundary = head + b"\r\n" + jpeg + b"\r\n", b"--frame\r\n"
                held.append(part + boundary if self.boundary_last else boundary + part)
                if len(held) == size:
                    out.write(b"".join(held))
                    held, size = [], next(sizes)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


@contextmanager
def rtsp_camera(port, video, *certificate_and_key):
    """GStreamer's RTSP server, sending an H.264 Matroska file. Yields its process."""
    command = [*_RTSP_SERVER, str(port), str(video), *map(str, certificate_and_key)]
    if not Path(command[0]).exists():
        pytest.skip("the RTSP server needs Debian's python3-gi")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as server:
        try:
            if not server.stdout.readline():
                reason = server.stderr.read().decode()
                if "No module named" in reason or "not available" in reason:
                    pytest.skip("the RTSP server needs python3-gi and gir1.2-gst-rtsp-server-1.0")
                raise RuntimeError(reason)
            yield server
        finally:
            server.send_signal(signal.SIGKILL)
