"""Captions for a pair of glasses, from the Python API. See docs/cameras.md.

    python examples/glasses.py wearer --profile me       # the camera sees only your own mouth
    python examples/glasses.py partner --profile anna    # it faces Anna, who taught her phrases

Both read taught phrases. No shipped model reads a stranger's free speech.
"""

import argparse
import sys

from lipedge import LipedgeError, LipReader, State, Utterance, open_source

# A camera on the frame moves with the wearer's head, so its whole picture is the mouth.
MOUTH = {"wearer": "full", "partner": "track"}
TROUBLE = {"no_face": "(no face)", "camera_lost": "(camera lost)"}


def display(text):
    """Put the call to your display here."""
    print(text, flush=True)


def caption(facing, profile, source):
    prefix = f"{profile}: " if facing == "partner" else ""
    with LipReader(profile=profile, mouth=MOUTH[facing]) as reader, open_source(source) as camera:
        for event in reader.stream(camera):
            if isinstance(event, Utterance):
                # Never `best`: a wrong caption puts words in someone's mouth.
                display(prefix + (event.text or "(not sure)"))
            elif isinstance(event, State) and event.state in TROUBLE:
                display(TROUBLE[event.state])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Captions for a pair of glasses.")
    parser.add_argument("facing", choices=MOUTH, help="whose mouth the camera sees")
    parser.add_argument("--profile", required=True, help="that person's taught phrases")
    parser.add_argument("--source", default="0", help="a camera number, a URL or a video")
    arguments = parser.parse_args()
    try:
        caption(arguments.facing, arguments.profile, arguments.source)
    except LipedgeError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        pass
