"""The executable `dynamics_node`."""

import sys

from skelarm_ros.ros.process import Application, run


def create() -> Application:
    from skelarm_ros.ros.dynamics import Dynamics  # only once ROS is known to be there

    return Dynamics()


def main() -> int:
    return run(create)


if __name__ == "__main__":
    sys.exit(main())
