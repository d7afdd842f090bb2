import pytest

pytestmark = [pytest.mark.stack, pytest.mark.long]


def test_inf2_qwen7b_keeps_sagemakers_contract(rehearsal):
    rehearsal.use_instance("inf2.8xlarge")
    source = f"model.source={rehearsal.checkpoint('qwen2')[0]}"
    flags = (*rehearsal.overrides, "--set", source, "--json")
    report = rehearsal.imgkit("sagemaker", "local", "inf2-qwen7b", *flags).json()
    passed = [each["check"] for each in report["passed"]]
    assert passed[2:4] == ["/invocations answers", "/invocations streams"]
