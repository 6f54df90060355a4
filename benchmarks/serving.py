"""The server with the default model. Its clients run on the same cores."""

import asyncio
import http.client
import json
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
from long_recordings import RATE, seconds_for
from websockets.asyncio.client import connect

import ser_zoo
from ser_zoo import audio
from ser_zoo.data import CremaD, EmoDB

CLIENTS, FILES = 4, 1_000
STREAMS, STREAM_SECONDS, CHUNK_SECONDS, PAUSE_SECONDS = 50, 30, 0.1, 1.5


@contextmanager
def server() -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "ser_zoo", "serve", "--port", str(port)]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        try:
            process.stderr.readline()
            yield port
        finally:
            process.terminate()


def post_all(port: int, paths: list) -> None:
    def post(share: list) -> None:
        connection = http.client.HTTPConnection("127.0.0.1", port)
        for path in share:
            connection.request("POST", "/predict", path.read_bytes())
            answer = connection.getresponse()
            assert json.load(answer) and answer.status in (200, 422)

    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(post, (paths[at::CLIENTS] for at in range(CLIENTS))))


def files() -> list[dict]:
    model, paths = ser_zoo.load(), [clip.path for clip in CremaD().corpus.clips[::7][:FILES]]
    with server() as port:
        post_all(port, paths[:20])
        model.predict_many(paths[:20])
        row = {"work": f"{len(paths):,} CREMA-D files, from {CLIENTS} clients", "peer": "predict_many"}
        row["seconds"] = seconds_for(lambda: post_all(port, paths))
        return [row | {"peer_seconds": seconds_for(lambda: model.predict_many(paths))}]


async def speak(port: int, samples: np.ndarray, wait: float) -> tuple[list[float], int]:
    """In real time. For each final segment, how long after its speech it came; and the estimates' count."""
    await asyncio.sleep(wait)
    async with connect(f"ws://127.0.0.1:{port}/stream", proxy=None) as stream:
        started, size = time.perf_counter(), round(CHUNK_SECONDS * RATE)

        async def send() -> None:
            for stop in range(size, len(samples) + 1, size):
                await asyncio.sleep(started + stop / RATE - time.perf_counter())
                await stream.send(samples[stop - size : stop].tobytes())
            await stream.send("end")

        sending, delays, estimates = asyncio.create_task(send()), [], 0
        async for message in stream:
            if (segment := json.loads(message))["final"] and not sending.done():
                delays.append(time.perf_counter() - started - segment["end"])
            estimates += not segment["final"]
        return delays, estimates


def streams() -> list[dict]:
    clips, pause = EmoDB().corpus.clips, round(PAUSE_SECONDS * RATE)
    talks = []
    for number in range(STREAMS):
        sentences = [np.pad(audio.read(clip.path).at(RATE), (0, pause)) for clip in clips[number::STREAMS]]
        talks.append((30_000 * np.resize(np.concatenate(sentences), STREAM_SECONDS * RATE)).astype("<i2"))

    async def all_at_once(port: int) -> list[tuple[list[float], int]]:
        return await asyncio.gather(*(speak(port, talk, n / STREAMS) for n, talk in enumerate(talks)))

    with server() as port:
        post_all(port, [clips[0].path])
        each_delays, estimates = zip(*asyncio.run(all_at_once(port)), strict=True)
    delays, model = np.concatenate(each_delays), ser_zoo.load()
    possible = sum(not segment.final for talk in talks for segment in model.stream().feed(talk))
    return [
        {
            "streams": STREAMS,
            "segments": len(delays),
            "median": np.median(delays),
            "p95": np.quantile(delays, 0.95),
            "estimates": sum(estimates) / possible,
        }
    ]
