import pytest

from lipedge.tools.bench.timing import Latency, LatencyPair, SpeedUp, time_in_turns


@pytest.mark.parametrize(
    ("after", "other_cores", "change"),
    [
        ((0.4, 0.5, 0.6), 0.1, "50%"),
        ((0.4, 0.5, 0.6), None, "50%"),
        ((0.2, 0.25, 1.0), 0.1, "no clear change"),
        ((0.4, 0.5, 0.6), 1.0, "machine busy"),
    ],
)
def test_change_of_latency_is_given_only_if_the_timings_show_it(after, other_cores, change):
    assert LatencyPair(Latency(0.9, 1, 1.1), Latency(*after), 9, other_cores).change == change


def test_works_take_turns_in_both_orders_and_the_first_call_is_not_timed():
    calls, now = [], [0.0]

    def work(name, seconds):
        def call(turn):
            now[0] += seconds * (turn + 1) if len(calls) >= 2 else 99
            calls.append((name, turn))

        return call

    timings = time_in_turns({"slow": work("slow", 6), "fast": work("fast", 2)}, 9, lambda: now[0])
    assert {name for name, _ in calls[2::2]} == {"slow", "fast"}
    assert [n for _, n in calls[2::2]] == [n for _, n in calls[3::2]] == [*range(9)]
    assert timings.latency("fast") == Latency(6, 10, 14)
    assert timings.speed_up("fast", over="slow") == SpeedUp(3, 3, 3)


def test_without_a_number_of_rounds_it_takes_enough():
    assert time_in_turns({"a": abs, "b": abs}).pair("a", "b").rounds >= 7
