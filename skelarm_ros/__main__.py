import sys

from skelarm_ros.cli.main import main

sys.exit(main())
