"""Publish the command, but only to controllers that expect our joints in our order."""

import time
from array import array
from dataclasses import dataclass
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.duration import Duration
from std_msgs.msg import Float64MultiArray

from skelarm_ros.control.cycle import Cycle
from skelarm_ros.control.health import Finding, Level
from skelarm_ros.ros.topics import create_publisher
from skelarm_ros.ros.wire import Template

_PATIENCE = 1.0  # s; a subscriber that has not answered by then is taken to have no joint list
_GRAPH_INTERVAL = 0.5  # s
_LAST_WORD_REPEATS = 5  # a best-effort subscriber acknowledges nothing


@dataclass
class _Subscriber:
    since: float
    node_name: str = ""
    client: Any = None
    request: Any = None
    asked_at: float = 0.0
    joints: list[str] | None = None  # once it has answered; empty if it has no such parameter


class CommandTopic:
    def __init__(self, node: Any, cycle: Cycle) -> None:
        self._node, self._cycle = node, cycle
        self._joints = list(cycle.settings.joints)
        self._publisher = create_publisher(node, Float64MultiArray, "~/command", depth=1)
        message = Float64MultiArray(data=[0.0] * len(self._joints))
        self._template = Template(message, {"data": slice(0, len(self._joints))})
        self._subscribers: dict[bytes, _Subscriber] = {}
        self._looked_at = 0.0
        self._has_rival = False
        self.findings: list[Finding] = []
        cycle.may_send = False

    def publish(self, command: list[float]) -> None:
        self._publisher.publish(self._template.fill(array("d", command).tobytes()))

    def deliver_last(self, command: list[float]) -> None:
        """Send a command that the controller will be left holding."""
        for _ in range(_LAST_WORD_REPEATS):
            self.publish(command)
            time.sleep(0.005)
        self._publisher.wait_for_all_acked(Duration(seconds=1))

    def watch(self, now: float) -> None:
        """Follow who is on the topic, and tell the cycle whether it may send."""
        subscribers = self._subscribers
        if now - self._looked_at > _GRAPH_INTERVAL or (
            self._publisher.get_subscription_count() != len(subscribers)
        ):
            self._look_at_graph(now)
        for subscriber in subscribers.values():
            self._ask(subscriber, now)

        answers = [subscriber.joints for subscriber in subscribers.values()]
        wrong = [s for s in subscribers.values() if s.joints and s.joints != self._joints]
        if wrong:
            # A controller that agrees with us is holding the arm, so it keeps its fallback.
            may_send = self._joints in answers
            if not may_send:
                self._take_back(wrong[0].joints or [], now)
        else:
            settled = (
                s.joints is not None or now - s.since > _PATIENCE for s in subscribers.values()
            )
            may_send = any(settled) or (self._cycle.may_send and bool(subscribers))
        self._cycle.may_send, self._cycle.is_vetoed = may_send, bool(wrong)

        self.findings = [
            Finding(
                Level.ERROR,
                "joint order mismatch, refusing to command",
                f"{subscriber.node_name} has {subscriber.joints}, and ours are {self._joints}",
            )
            for subscriber in wrong
        ]
        if self._has_rival:
            self.findings.append(Finding(Level.ERROR, "a second publisher on the command topic"))
        if not subscribers:
            self.findings.append(Finding(Level.WARN, "no subscriber to the command topic"))

    def _take_back(self, their_joints: list[str], now: float) -> None:
        """Commands in the wrong order may have reached a late subscriber: replace the last."""
        if fallback := self._cycle.fallback(now):
            by_name = dict(zip(self._joints, fallback, strict=True))
            is_reordered = sorted(their_joints) == sorted(self._joints)
            zeros = [0.0] * len(fallback)
            self.deliver_last([by_name[name] for name in their_joints] if is_reordered else zeros)

    def _look_at_graph(self, now: float) -> None:
        self._looked_at, topic = now, self._publisher.topic_name
        self._has_rival = self._node.count_publishers(topic) > 1
        infos = self._node.get_subscriptions_info_by_topic(topic)
        present = {bytes(info.endpoint_gid): info for info in infos}
        for gone in self._subscribers.keys() - present.keys():
            self._close(self._subscribers.pop(gone))
        for gid, info in present.items():
            subscriber = self._subscribers.setdefault(gid, _Subscriber(now))
            if not subscriber.node_name and "_UNKNOWN_" not in info.node_name + info.node_namespace:
                subscriber.node_name = f"{info.node_namespace.rstrip('/')}/{info.node_name}"
                service = f"{subscriber.node_name}/get_parameters"
                subscriber.client = self._node.create_client(GetParameters, service)

    def _ask(self, subscriber: _Subscriber, now: float) -> None:
        client, request = subscriber.client, subscriber.request
        if client is None:
            return
        if request and request.done():
            values = request.result().values
            subscriber.joints = list(values[0].string_array_value) if values else []
            self._close(subscriber)
        elif now - subscriber.asked_at > _PATIENCE / 2 and client.service_is_ready():
            if request:  # an answer can be lost while the two ends are still finding each other
                client.remove_pending_request(request)
            subscriber.request = client.call_async(GetParameters.Request(names=["joints"]))
            subscriber.asked_at = now

    def _close(self, subscriber: _Subscriber) -> None:
        if subscriber.client:
            self._node.destroy_client(subscriber.client)
            subscriber.client = subscriber.request = None
