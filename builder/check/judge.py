"""Run every rule."""

from collections.abc import Collection

from msgspec.structs import replace

from builder.check.findings import Finding, Memory, Report, make_report
from builder.check.rules import container, devices, drivers, host, model, storage
from builder.check.rules.fit import judge_fit
from builder.check.subject import Subject


def judge(subject: Subject, skip: Collection[str] = ()) -> Report:
    memory = Memory()
    findings: list[Finding] = []
    if subject.plan.weights:
        memory, fit = judge_fit(subject.model, subject.work, subject.profile, subject.no_model)
        findings.append(fit)
    for model_rule in model.RULES:
        findings += model_rule(subject.model, subject.work, subject.profile)
    node = subject.plan.node
    place = f"{node.address}: " if node and not subject.host.is_planned else ""
    for rule in (*devices.RULES, *drivers.RULES, *container.RULES, *host.RULES, *storage.RULES):
        findings += (replace(each, message=place + each.message) for each in rule(subject))
    return make_report(memory, findings, skip)
