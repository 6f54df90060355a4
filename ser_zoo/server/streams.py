"""WebSocket /stream."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from starlette import status
from starlette.websockets import WebSocket, WebSocketDisconnect

from ser_zoo.errors import UserError, require
from ser_zoo.inference.live import Stream
from ser_zoo.inference.predictor import Predictor
from ser_zoo.inference.records import of_update
from ser_zoo.inference.results import Segment
from ser_zoo.parallel import cores
from ser_zoo.server import Limits, Refusal

TURN_BYTES = 32_000  # a large message is worked through in turns, between those of the other streams
BUSY_SECONDS = 0.02  # a turn that has waited longer leaves out its running estimate


class Streams:
    def __init__(self, model: Predictor, limits: Limits) -> None:
        self.model, self.limits, self.open = model, limits, 0
        self._workers = ThreadPoolExecutor(cores.count())

    async def serve(self, socket: WebSocket, rate: str) -> None:
        await socket.accept()  # a browser shows the reason for closing, but not for a refused handshake
        self.open += 1
        with suppress(WebSocketDisconnect, TimeoutError):
            try:
                if self.open > self.limits.streams:
                    reason = f"{self.limits.streams} streams are open already; try again"
                    raise Refusal(status.WS_1013_TRY_AGAIN_LATER, reason)
                require(rate.isdecimal() and len(rate) < 10, "rate must be a whole number of Hz")
                await self._follow(socket, int(rate))
                code, reason = status.WS_1000_NORMAL_CLOSURE, ""
            except Refusal as refusal:
                code, reason = refusal.status, refusal.reason
            except UserError as error:
                code, reason = status.WS_1003_UNSUPPORTED_DATA, str(error)
            finally:
                self.open -= 1
            await socket.close(code, reason[:120])

    async def _follow(self, socket: WebSocket, rate: int) -> None:
        stream = self.model.stream(rate)
        while True:
            try:
                message = await asyncio.wait_for(socket.receive(), self.limits.idle_seconds)
            except TimeoutError:
                await self._send(socket, stream.close)
                reason = f"nothing came for {self.limits.idle_seconds:g} s"
                raise Refusal(status.WS_1008_POLICY_VIOLATION, reason) from None
            if message["type"] == "websocket.disconnect":
                raise WebSocketDisconnect
            if (samples := message.get("bytes")) is None:
                await self._send(socket, stream.close)
                return require(
                    message["text"] == "end", 'send samples as binary messages, and then the text "end"'
                )
            for start in range(0, len(samples), TURN_BYTES):
                turn = partial(self._fed, stream, samples[start : start + TURN_BYTES], time.monotonic())
                await self._send(socket, turn)

    def _fed(self, stream: Stream, samples: bytes, queued_at: float) -> list[Segment]:
        """Final segments must not wait behind other streams' estimates, which are soon replaced anyway."""
        is_busy = self.open > 1 and time.monotonic() - queued_at > BUSY_SECONDS
        return stream.feed(samples, estimates=not is_busy)

    async def _send(self, socket: WebSocket, updates: Callable[[], list[Segment]]) -> None:
        for segment in await asyncio.wrap_future(self._workers.submit(updates)):
            await asyncio.wait_for(socket.send_json(of_update(segment)), self.limits.idle_seconds)
