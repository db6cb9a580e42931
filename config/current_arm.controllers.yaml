# The ros2_control side of current_arm.params.yaml. Tested in simulation only.
controller_manager:
  ros__parameters:
    update_rate: 100
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    effort_controller:
      type: forward_command_controller/ForwardCommandController

effort_controller:
  ros__parameters:
    interface_name: effort
    joints:
      - joint1
      - joint2
      - joint3
      - joint4
