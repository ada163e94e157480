"""Serves the marking pages: plainly on the loopback interface, and with TLS anywhere else."""

import hashlib
import ipaddress
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from cheroot import wsgi
from cheroot.ssl.builtin import BuiltinSSLAdapter
from werkzeug.serving import make_ssl_devcert

from autograder.course import Course
from autograder.errors import CourseError
from autograder.marking.app import create_app
from autograder.marking.web import Office
from autograder.platforms.nbgrader.sync import register_lab
from autograder.results.shelf import graded_labs
from autograder.results.store import marks_folder


@dataclass(frozen=True)
class Certificate:
    path: Path
    key: Path

    @property
    def fingerprint(self) -> str:
        """The SHA-256 that a browser shows for it."""
        return hashlib.sha256(ssl.PEM_cert_to_DER_cert(self.path.read_text())).hexdigest()


class MarkingServer:
    """Listens from the moment that it is made. `serve` answers the requests."""

    def __init__(
        self, course: Course, lab: str | None, host: str, port: int, certificate: Certificate | None
    ) -> None:
        if lab:
            course.master(lab)
        labs = [name for name in graded_labs(course) if lab in (None, name)]
        if not labs:
            what = f"Nothing of {lab} has" if lab else "Nothing has"
            raise CourseError(f"{what} been graded. Run `autograder grade {lab or 'LAB'} PATH` first.")
        app = create_app(course.root)
        self._office: Office = app.extensions["office"]
        self._lab = lab
        self.name = socket.getfqdn() if host in ("0.0.0.0", "::") else host
        self.own_certificate = (
            None if certificate or _is_loopback(host) else _self_signed(course.root, self.name)
        )
        self._server = wsgi.Server((host, port), app, numthreads=12, request_queue_size=64)
        if certificate := certificate or self.own_certificate:
            try:
                self._server.ssl_adapter = BuiltinSSLAdapter(str(certificate.path), str(certificate.key))
            except OSError as error:
                raise CourseError(
                    f"Can't use {certificate.path} with {certificate.key} ({error})."
                ) from error
        for name in labs:
            self._open(name)
        try:
            self._server.prepare()
        except OSError as error:
            raise CourseError(
                f"Can't listen on {host}, port {port}. Is it in use? Choose another with --port."
            ) from error

    def sign_in_link(self) -> str:
        """Return the instructor's link."""
        scheme = "https" if self._server.ssl_adapter else "http"
        name = f"[{self.name}]" if ":" in self.name else self.name
        path = f"/labs/{quote(self._lab)}/" if self._lab else "/"
        return f"{scheme}://{name}:{self._server.bind_addr[1]}{path}?token={self._office.team.instructor().token}"

    def serve(self) -> None:
        """Serve until Ctrl-C, and then bring nbgrader's gradebook up to date."""
        try:
            self._server.serve()
        except KeyboardInterrupt:
            pass
        finally:
            self._server.stop()
        for lab, desk in self._office.desks.items():
            desk.close()
            register_lab(self._office.course, lab)

    def _open(self, lab: str) -> None:
        """Read the reports and order the answers now, so that no marker waits for that."""
        if desk := self._office.desk(lab):
            with desk.in_use():
                for name in desk.guides:
                    desk.pile(name)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _self_signed(root: Path, name: str) -> Certificate:
    """Return the course's own certificate. It is kept, so that markers accept it once."""
    base = marks_folder(root) / "tls"
    certificate = Certificate(base.with_suffix(".crt"), base.with_suffix(".key"))
    if not certificate.path.exists():
        certificate.key.touch(mode=0o600)
        make_ssl_devcert(str(base), host=name[:60])
    return certificate
