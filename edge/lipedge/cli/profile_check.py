"""`lipedge profile check`"""

import shlex
from contextlib import suppress
from dataclasses import asdict
from functools import partial

import typer

from lipedge.cli import options
from lipedge.cli.output import print_json, stdout
from lipedge.cli.profile_display import Which, count, describe_missing, summary, table_of
from lipedge.control.learner import learn_now
from lipedge.core.sensitivity import SENSITIVITY, threshold_for
from lipedge.crops.features import FeatureExtractor
from lipedge.engines import engine_loader
from lipedge.engines.cpu import int8_is_faster
from lipedge.models.folder import DEFAULT_EMBEDDING, calibration_of, load_embedding, shipped_variant
from lipedge.profiles import DEFAULT_PROFILE, Contents, DamagedTakeError, Profile
from lipedge.recognisers.phrases.review import Review, review_profile


def check(
    which: Which = DEFAULT_PROFILE,
    sensitivity: options.Sensitivity = SENSITIVITY,
    embedding: options.Embedding = DEFAULT_EMBEDDING,
    json: options.Json = False,
) -> None:
    """Check the file, forecast how often each phrase is obeyed, and say what to record again."""
    profile = Profile.open(which)
    for take in profile.takes():
        with suppress(DamagedTakeError):  # It is then among the damaged takes.
            profile.crops(take.id)
    encoder = load_embedding(shipped_variant(embedding, int8=int8_is_faster()))
    learnt = learn_now(profile, partial(FeatureExtractor, engine_loader("cpu", 1), encoder))
    review = review_profile(learnt, calibration_of(encoder), threshold_for(sensitivity))
    contents = profile.contents()
    damaged, missing = contents.damaged_takes, contents.missing()
    if json:
        faults = {"damaged_takes": damaged, "missing": [phrase.text for phrase in missing]}
        print_json({"profile": profile.name, **asdict(review), **faults})
    else:
        state = f"Damaged: {count(len(damaged), 'take')}." if damaged else "The file is sound."
        stdout.print(f"{summary(profile)}. {state}")
        _print_forecast(review, contents)
        _print_advice(review, contents, which)
        if missing:
            stdout.print(describe_missing(which, missing))
    raise typer.Exit(int(bool(damaged or missing)))


def _print_forecast(review: Review, contents: Contents) -> None:
    if review.forecast is None:
        return
    now, later = review.forecast.now, review.forecast.another_day
    stdout.print(f"Forecast: about {now:.0%} obeyed now, and {later:.0%} on another day.\n")
    rows = [
        [
            each.text,
            str(each.takes),
            f"{each.forecast.now:.0%}",
            f"{each.forecast.another_day:.0%}",
            ", ".join(each.confused_with),
        ]
        for each in sorted(review.phrases, key=lambda each: each.forecast.another_day)
    ]
    stdout.print(table_of(("phrase", "takes", "now", "another day", "may be confused with"), rows))
    if contents.patterns:
        stdout.print("This is for each part said alone. A pattern needs all of its parts.")


def _print_advice(review: Review, contents: Contents, which: str) -> None:
    for message in review.messages():
        stdout.print(f"warning: {message}")
    for pattern in contents.patterns:
        if not contents.is_readable(pattern):
            stdout.print(f'warning: "{pattern.text}" cannot be read yet. Teach its parts.')
    if again := {text: None for warning in review.warnings for text in warning.phrases}:
        command = shlex.join(["lipedge", "teach", "--profile", which, "--takes", "1", *again])
        stdout.print(f"To record these again: {command}")
