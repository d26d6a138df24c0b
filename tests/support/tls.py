"""Certificates for the servers that tests start on loopback."""

import subprocess

from support.needs import need_program


def make_certificate(folder, name, *options):
    """The paths of a new certificate and its key. It is self-signed unless `options` name a CA."""
    certificate = folder / f"{name}.pem"
    key = folder / f"{name}.key"
    command = [need_program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
    command += ["-days", "2", "-subj", f"/CN={name}", "-keyout", key, "-out", certificate]
    subprocess.run([*command, *options], check=True, capture_output=True)
    return certificate, key
