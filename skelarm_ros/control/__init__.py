"""One control cycle as plain objects. Nothing here imports ROS or reads a clock."""
