"""Fits the coefficients of the forecast in `recognisers/phrases/rehearsal.py`.

It uses only the people of the calibration's fit. None of them was filmed on days that differ much,
so another day counts as halfway between the same sitting and another person.
`benchmarks.phrases` shows the forecast beside the outcome, for people who are in no fit.
"""

from collections import defaultdict

import cv2
import numpy as np

from benchmarks.phrase_trials import clips_of, halves, mouth_of, only, read, reader_of, speakers
from lipedge.recognisers.phrases.rehearsal import rehearse, signs

SAID = {"miracl": (8, 9, 10), "moods": (4, 5, 6), "italian": (4, 5, 6)}


def rows(name, speaker, other, takes, texts):
    """For each phrase: its signs, and the shares obeyed from the speaker and from the other."""
    with reader_of(only(clips_of(name, speaker, takes), texts), mouth_of(name)) as reader:
        said = clips_of(name, speaker, SAID[name]), clips_of(name, other, (1, 2))
        results = [read(reader, only(clips, texts), texts) for clips in said]
        profiles = reader.controller.profiles
        (learnt,), calibration = profiles.learnt, profiles.recogniser.calibration
        for phrase, own in rehearse(learnt.index.matcher, len(takes), calibration).items():
            text = learnt.contents.phrases[phrase].text
            obeyed = [[r.reading.text == text for r in rs if r.clip.text == text] for rs in results]
            if all(obeyed):
                yield len(own) > 1, (*signs(own), *map(np.mean, obeyed))


def logistic(features, shares):
    weights = np.zeros(features.shape[1])
    for _ in range(30):  # Newton's method
        chances = 1 / (1 + np.exp(-features @ weights))
        curvature = (features.T * chances * (1 - chances)) @ features + 1e-6 * np.eye(len(weights))
        weights += np.linalg.solve(curvature, features.T @ (shares - chances))
    return tuple(weights.round(2).tolist())


def main():
    cv2.setNumThreads(1)
    found = defaultdict(list)
    for name in SAID:
        people = speakers(name, fitted=True)
        for speaker, other in zip(people, [*people[1:], people[0]], strict=True):
            repeated = clips_of(name, speaker, SAID[name])
            for takes in ((1,), (2,), (1, 2), (1, 2, 3)) if repeated else ():
                for texts in halves(name):
                    for several, row in rows(name, speaker, other, takes, texts):
                        found[several].append(row)
    for several, prefix in ((True, ""), (False, "ONE_TAKE_")):
        table = np.array(found[several])
        features, own, others = table[:, :-2], table[:, -2], table[:, -1]
        print(f"{prefix}NOW = {logistic(features, own)}")
        print(f"{prefix}ANOTHER_DAY = {logistic(features, (own + others) / 2)}")


if __name__ == "__main__":
    main()
