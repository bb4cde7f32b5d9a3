"""A relay on loopback that makes a local server feel like one behind bad wifi."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

_PACKET = 1500  # bytes


@dataclass
class SlowLink:
    """All connections share the bandwidth of each direction. The link is fast until `throttle` is called."""

    port: int = 0
    bits_per_second: float = float("inf")
    round_trip: float = 0.0

    def __post_init__(self) -> None:
        self._free_at = {"up": 0.0, "down": 0.0}

    def throttle(self, bits_per_second: float, round_trip: float) -> None:
        self.bits_per_second, self.round_trip = bits_per_second, round_trip

    async def carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, way: str) -> None:
        in_flight: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

        async def deliver() -> None:
            while (packet := await in_flight.get())[1]:
                await asyncio.sleep(packet[0] - time.monotonic())
                writer.write(packet[1])
            writer.close()

        delivery = asyncio.create_task(deliver())
        with contextlib.suppress(ConnectionError):
            while data := await reader.read(8 * _PACKET):
                start = max(self._free_at[way], time.monotonic())
                self._free_at[way] = start + 8 * len(data) / self.bits_per_second
                in_flight.put_nowait((self._free_at[way] + self.round_trip / 2, data))
        in_flight.put_nowait((0.0, b""))
        await delivery


@contextlib.contextmanager
def slow_link(server_port: int) -> Iterator[SlowLink]:
    link, loop = SlowLink(), asyncio.new_event_loop()

    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", server_port)
        await asyncio.gather(link.carry(reader, far_writer, "up"), link.carry(far_reader, writer, "down"))

    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    server = asyncio.run_coroutine_threadsafe(asyncio.start_server(connect, "127.0.0.1", 0), loop).result()
    link.port = server.sockets[0].getsockname()[1]
    try:
        yield link
    finally:
        loop.call_soon_threadsafe(server.close)
