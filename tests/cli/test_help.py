"""The short help, the full help, a learner's help, the manual page and the completions."""

import re

import pytest
from conftest import lamella

TRAINING_COMMANDS = {
    "train": ["--time", "--sequence"],
    "cv": ["--folds", "--repeats", "--order-by", "--metric"],
    "tune": ["--grid", "--time-limit", "--metric"],
}


def options_in(text):
    return set(re.findall(r"(?m)^  (?:-\w,)?(--[a-z0-9-]+)", text))


def learners():
    return re.findall(r"--learner (mlp\S+)", lamella("train", "--help").stdout)[0].split("|")


@pytest.mark.parametrize("command", TRAINING_COMMANDS)
def test_the_short_help_has_the_common_options(command):
    short = lamella(command, "--help").stdout
    assert len(short.splitlines()) <= 85
    common = ["--output", "--target", "--learner", "--ignore", "--hidden", "--cost", "--help-all"]
    assert options_in(short) >= {*common, *TRAINING_COMMANDS[command]}
    assert "--nesterov" not in short


@pytest.mark.parametrize("command", TRAINING_COMMANDS)
def test_the_full_help_the_manual_and_the_completions_have_every_option(command):
    script = lamella("--completion", "bash").stdout
    accepted = set(re.search(rf' {command}\) choices="(.*)"', script)[1].split())
    assert {"--nesterov", "--gamma", "--stream", "--taps", "--encoding"} <= accepted
    full = lamella(command, "--help-all").stdout
    assert options_in(full) == accepted
    assert not re.search(r"For [\w ]+ it is .*\[", full)
    manual = lamella("--manual").stdout.replace("\\-", "-")
    assert accepted <= set(re.findall(r"--[a-z0-9-]+", manual))


def test_a_learners_help_has_just_its_own_options():
    svm = lamella("train", "--learner", "svm", "--cost", 7, "--help").stdout
    assert {"--kernel", "--cost", "--loss"} <= options_in(svm)
    assert "--hidden" not in options_in(svm)
    assert "hinge" in svm
    assert "[7]" not in svm
    for learner in learners():
        assert f"Options of {learner}:" in lamella("train", "--learner", learner, "-h").stdout
    both = lamella("cv", "--help", "--learner", "mlp,svm").stdout
    assert {"--hidden", "--kernel"} <= options_in(both)
    assert "no learner 'svn'" in lamella("train", "--learner", "svn", "--help", status=2).stderr


def test_a_flag_chooses_between_two_learners_of_one_name():
    words = ("train", "--learner", "logistic", "--help")
    assert "--penalty" in options_in(lamella(*words).stdout)
    assert "--penalty" not in options_in(lamella(*words, "--stream").stdout)
