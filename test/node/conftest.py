import pytest
import rclpy
from support.ros import Peer


@pytest.fixture(scope="session")
def _ros():
    rclpy.init(args=[])
    yield
    rclpy.shutdown()


@pytest.fixture
def make_peer(_ros, tmp_path):
    peers = []

    def make():
        peers.append(Peer(tmp_path))
        return peers[-1]

    yield make
    for peer in peers:
        peer.close()


@pytest.fixture
def peer(make_peer):
    return make_peer()
