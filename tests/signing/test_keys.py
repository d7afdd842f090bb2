"""Signing a file with the real cosign, and checking it with no cosign."""

import json
import subprocess

import pytest

from builder.common.errors import HostError, InputError, WorkError
from builder.signing.keys import require_signed, trusted_keys
from builder.signing.signer import site_signer
from builder.workspace import Workspace
from tests.support.keys import key_pair, signing_keys
from tests.support.needs import program

DATA = b"what was shipped\n"


@pytest.fixture
def site(imgkit):
    def write(**changes):
        signing = signing_keys(imgkit, "site", ["other", "site"]) | changes
        imgkit.write("imgkit.yaml", json.dumps({"version": 1, "signing": signing}))
        return Workspace(imgkit.folder, imgkit.environ()).site

    return write


def test_openssl_and_the_trusted_keys_take_a_signature_and_nothing_else(imgkit, site):
    site = site()
    for path in (site.signing.key_file, *site.signing.trusted):  # as Notepad saves them
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    signer = site_signer(site, imgkit.environ())
    signature = signer.sign(DATA)
    other, ours = keys = trusted_keys(site)
    assert require_signed(DATA, signature, keys, "file") == ours
    assert signer.public_key.id == ours.id != other.id
    files = [imgkit.write("pub", ours.pem), "-signature", imgkit.write("sig", signature)]
    subprocess.run(
        [program("openssl"), "dgst", "-sha256", "-verify", *files], input=DATA, check=True
    )
    for data, given, trusted, words in [
        (DATA.upper(), signature, keys, "does not match"),
        (DATA, signature, [other], "does not match"),
        (DATA, b"", keys, "does not match"),
        (DATA, None, keys, "has no signature"),
    ]:
        with pytest.raises(WorkError, match=words):
            require_signed(data, given, trusted, "file")


def test_a_key_can_come_from_a_variable(imgkit, site):
    site = site(key="env://THE_KEY")
    signer = site_signer(site, imgkit.environ({"THE_KEY": key_pair().private.decode()}))
    assert signer.public_key.pem.encode() == key_pair().public


@pytest.mark.parametrize(
    ("key", "env", "kind", "words"),
    [
        ("keys/site.key", {"COSIGN_PASSWORD": None}, InputError, "COSIGN_PASSWORD is not set"),
        ("keys/site.key", {"COSIGN_PASSWORD": "no"}, InputError, "PASSWORD does not open it"),
        ("keys/site.key", {"PATH": "/nowhere"}, HostError, "needs cosign, which is not installed"),
        ("keys/site.pub", {}, InputError, "not a private key"),
        ("keys/gone.key", {}, InputError, "cannot read it"),
        ("env://THE_KEY", {}, InputError, "THE_KEY, which is empty"),
    ],
)
def test_a_key_that_cannot_sign_says_why(imgkit, site, key, env, kind, words):
    with pytest.raises(kind, match=words) as caught:
        site_signer(site(key=key), imgkit.environ(env))
    assert caught.value.fix


def test_cosign_2_is_refused(imgkit, site):
    old = imgkit.write("bin/cosign", "#!/bin/sh\necho 'GitVersion:    v2.4.1'\n")
    old.chmod(0o755)
    with pytest.raises(HostError, match=r"later cosign than 2\.4\.1"):
        site_signer(site(), imgkit.environ({"PATH": old.parent}))


def test_a_file_that_is_not_one_public_key_is_never_trusted(imgkit, site):
    curve = [program("openssl"), "ecparam", "-genkey", "-name", "secp384r1"]
    public_half = [program("openssl"), "pkey", "-pubout"]
    for text, words in [
        (key_pair().private, "a private key"),
        (key_pair().public + key_pair("other").public, "several keys"),
        (key_pair().public[:90], "not a public key"),
        (b"", "not a public key"),
        (subprocess.check_output(public_half, input=subprocess.check_output(curve)), "P-256"),
    ]:
        with pytest.raises(InputError, match=words):
            trusted_keys(site(trusted=[str(imgkit.write("given.pub", text))]))
