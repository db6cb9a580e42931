"""Keep DDS on this machine, where a simulation cannot reach a real robot."""

import os
import random

_OTHER_ROUTES = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "CYCLONEDDS_URI",
    "ROS_LOCALHOST_ONLY",
)


def loopback_environment(domain_id: int | None = None) -> dict[str, str]:
    """This process's environment, confined to loopback and by default to another domain."""
    environment = {name: value for name, value in os.environ.items() if name not in _OTHER_ROUTES}
    if domain_id is None:
        others = [
            other for other in range(20, 101) if str(other) != os.environ.get("ROS_DOMAIN_ID")
        ]
        domain_id = random.SystemRandom().choice(others)
    environment |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DOMAIN_ID": str(domain_id)}
    if environment.get("ROS_DISTRO") == "humble":
        environment["ROS_LOCALHOST_ONLY"] = "1"
    return environment
