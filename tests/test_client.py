import json

import pytest

from builder import client
from builder.errors import InputError


@pytest.mark.parametrize(
    "reply",
    [
        {"choices": "text"},
        {"choices": 1},
        {"choices": [None]},
        {"choices": [{"message": "text"}]},
        {"choices": [], "usage": 1},
    ],
)
def test_a_reply_of_another_shape_is_a_refusal(reply):
    with pytest.raises(client.Refused):
        client.first_token(lambda path, body: (200, iter([json.dumps(reply)])), "model")


def test_a_key_that_no_header_can_hold_is_not_shown():
    with pytest.raises(InputError) as caught:
        client.http_transport("http://127.0.0.1:1", "hunter2\nhunter3")
    assert "hunter" not in str(caught.value)
