import json
import subprocess
import sys
from datetime import datetime, timedelta, timezone
from pathlib import Path

from lipedge.demo import DrawnSpeaker
from tests.footage import write_video
from tests.rig import PHRASES

EXAMPLE = Path(__file__).parents[2] / "examples" / "car.py"


def test_car_acts_once_on_a_fresh_command_and_on_nothing_else(broker, taught, cli, tmp_path):
    taught.set_intent(PHRASES[1], "window.open", {"which": "left"})
    script = DrawnSpeaker(seed=1).script(["buy me a muffin", 1.0, PHRASES[1]])
    write_video(tmp_path / "drive.mp4", (frame.pixels for frame in script))
    (tmp_path / "car.toml").write_text(
        f'source = "drive.mp4"\nprofile = "anna"\nmqtt = "{broker.url}"\nname = "car"\n'
    )
    other = broker.start().watch()
    other.send("lipedge/car/availability", "offline", retain=True)

    def inject(name, seconds_ago, **more):
        time = (datetime.now(timezone.utc) - timedelta(seconds=seconds_ago)).isoformat()
        event = {"id": name, "time": time, "intent": "phone.call", "payload": {"who": name}}
        other.send("lipedge/car/events/utterance", json.dumps(event | more))

    command = [sys.executable, EXAMPLE, "127.0.0.1", "--port", str(broker.port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as car:
        try:
            lines = map(str.strip, car.stdout)
            assert next(lines) == "the lip reader is offline"
            assert cli("run", "--config", tmp_path / "car.toml").returncode == 0
            assert next(lines) == "the lip reader is online"
            assert next(lines) == "opening the left window"
            assert next(lines) == "the lip reader is offline"
            for name, seconds_ago in (("late", 60), ("twice", 0), ("twice", 0), ("last", 0)):
                inject(name, seconds_ago)
            assert [next(lines), next(lines)] == ["calling twice", "calling last"]
            inject("a", 0, slots={"name": "mum"})
            inject("b", 0, intent="climate.set", slots={"degrees": 20})
            assert [next(lines), next(lines)] == ["calling mum", "setting the temperature to 20"]
        finally:
            car.kill()
