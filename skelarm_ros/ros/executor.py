"""An executor for one node whose callbacks are plain functions, called a thousand times a second.

rclpy's SingleThreadedExecutor rebuilds its wait set and wraps each callback in a task, which costs
several times a whole cycle. This one waits on subscriptions and timers itself, with the calls that
rclpy's own executor makes, and leaves services, clients and events to that one.
"""

from time import monotonic
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation

_SERVICE_INTERVAL = 0.02  # s between looks at services and clients
_EVENT_INTERVAL = 1.0  # s between turns for rclpy's executor when none of those is ready


class DirectExecutor:
    def __init__(self) -> None:
        self._general = SingleThreadedExecutor()
        self._wait_sets: dict[tuple[int, ...], Any] = {}
        self._next_look = self._next_turn = 0.0

    def add_node(self, node: Any) -> None:
        self._node = node
        self._general.add_node(node)

    def shutdown(self) -> None:
        self._general.shutdown()
        self._wait_sets.clear()

    def spin_once(self, timeout_sec: float) -> None:
        """Run callbacks until it is time to look at the services again."""
        self._serve_the_rest()
        subscriptions = [
            (item.handle, item.handle.pointer, item) for item in self._node.subscriptions
        ]
        fastest_first = sorted(self._node.timers, key=lambda timer: timer.timer_period_ns)
        timers = [(timer.handle, timer.callback) for timer in fastest_first]
        wait_set = self._wait_set(len(subscriptions), 0, len(timers), 0, 0, 0)
        end = monotonic() + min(timeout_sec, self._next_look)
        while True:
            wait_set.clear_entities()
            for handle, _, _ in subscriptions:
                wait_set.add_subscription(handle)
            for handle, _ in timers:
                wait_set.add_timer(handle)
            wait_set.wait(int(1e9 * _SERVICE_INTERVAL))
            if ready := wait_set.get_ready_entities("subscription"):
                for handle, pointer, item in subscriptions:
                    if pointer in ready and (taken := handle.take_message(item.msg_type, item.raw)):
                        item.callback(taken[0])
            for handle, callback in timers:
                if handle.is_timer_ready():
                    handle.call_timer()
                    callback()
            if monotonic() >= end:
                return

    def _serve_the_rest(self) -> None:
        clients, services = list(self._node.clients), list(self._node.services)
        wait_set = self._wait_set(0, 0, 0, len(clients), len(services), 0)
        wait_set.clear_entities()
        for client in clients:
            wait_set.add_client(client.handle)
        for service in services:
            wait_set.add_service(service.handle)
        wait_set.wait(0)
        is_wanted = wait_set.get_ready_entities("client") or wait_set.get_ready_entities("service")
        self._next_look = 0.0 if is_wanted else _SERVICE_INTERVAL
        if is_wanted or monotonic() > self._next_turn:
            self._next_turn = monotonic() + _EVENT_INTERVAL
            self._general.spin_once(timeout_sec=0)

    def _wait_set(self, *sizes: int) -> Any:
        if sizes not in self._wait_sets:
            self._wait_sets[sizes] = rclpy_implementation.WaitSet(*sizes, self._node.context.handle)
        return self._wait_sets[sizes]
